"""Signing in and out, and choosing the pages' language."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from medmagi.results import Language
from medmagi.servers.access import cookie_name, end_session, is_in_session, same_secret, signed_in
from medmagi.servers.web.rendering import LANGUAGE_COOKIE, our_page, page
from medmagi.servers.web.state import TheForm

router = APIRouter()
_A_YEAR = 365 * 24 * 3600


@router.get("/sign-in")
async def sign_in_page(request: Request) -> Response:
    token = request.app.state.token
    if not token or is_in_session(token, request.cookies.get(cookie_name(token), "")):
        return back_to("/")
    return page(request, "signin", 401, address="/")


@router.post("/sign-in")
async def sign_in(request: Request, form: TheForm) -> Response:
    token = request.app.state.token
    onward = str(form.get("next", "/"))
    if not token or not same_secret(str(form.get("token", "")).strip(), token):
        return page(request, "signin", 401, address=onward, refused=True)
    return signed_in(back_to(onward), request, token)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = back_to("/")
    if token := request.app.state.token:
        end_session(token, request.cookies.get(cookie_name(token), ""))
        response.delete_cookie(cookie_name(token))
    return response


@router.get("/language/{language}")
async def pick_language(language: Language, next: str = "/") -> Response:
    response = back_to(next)
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=_A_YEAR, httponly=True)
    return response


def back_to(path: str) -> Response:
    return RedirectResponse(our_page(path), 303)

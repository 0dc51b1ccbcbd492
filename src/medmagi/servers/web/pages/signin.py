"""Signing in and out, and choosing the pages' language."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from medmagi.results import Language
from medmagi.servers.access import cookie_name, end_session, same_secret, signed_in
from medmagi.servers.web.rendering import LANGUAGE_COOKIE, page
from medmagi.servers.web.state import TheForm

router = APIRouter()
_A_YEAR = 365 * 24 * 3600
_OUR_PAGE = re.compile(
    r"/(?:council|debate|history|screen(?:/[\w-]+)*|runs/[\w-]+(?:/[a-z]+)?(?:/\d+)?)?(?:\?.*)?"
)


@router.post("/sign-in")
async def sign_in(request: Request, form: TheForm) -> Response:
    token = request.app.state.token
    onward = str(form.get("next", "/"))
    if not token or not same_secret(str(form.get("token", "")).strip(), token):
        return page(request, "signin", 401, next=onward, refused=True)
    return signed_in(_back_to(onward), request, token)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = _back_to("/")
    if token := request.app.state.token:
        end_session(token, request.cookies.get(cookie_name(token), ""))
        response.delete_cookie(cookie_name(token))
    return response


@router.get("/language/{language}")
async def pick_language(language: Language, next: str = "/") -> Response:
    response = _back_to(next)
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=_A_YEAR, httponly=True)
    return response


def _back_to(path: str) -> Response:
    """Only ever to a page of this app that can be opened again."""
    return RedirectResponse(path if _OUR_PAGE.fullmatch(path) else "/", 303)

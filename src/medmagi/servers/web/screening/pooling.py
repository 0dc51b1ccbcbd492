"""The page of a review's meta-analyses, and their forest plots."""

from typing import Any, get_args

from fastapi import APIRouter, HTTPException, Request, Response

from medmagi.errors import InputError, MedmagiError
from medmagi.report.forest import forest_plot
from medmagi.report.pool import outline, title
from medmagi.review.pooling.methods import measure_in_words, method_in_words
from medmagi.review.synthesis import Analysis, Synthesis
from medmagi.servers.web.screening import stages
from medmagi.servers.web.screening.forms import typed
from medmagi.servers.web.screening.workspace import TheWorkspace, Workspace
from medmagi.servers.web.state import TheForm
from medmagi.statistics.effects import Measure
from medmagi.statistics.pooling import Method

router = APIRouter(prefix="/screen/{screening_id}")


@router.get("/pooling")
async def pooling_page(request: Request, workspace: TheWorkspace) -> Response:
    return await _page(request, workspace)


@router.post("/pooling")
async def choose(request: Request, form: TheForm, workspace: TheWorkspace) -> Response:
    chosen = {name: typed(form, name) for name in ("measure", "method")}
    try:
        await workspace.edit(lambda: Synthesis(workspace.review).choose(**chosen))
    except MedmagiError as error:
        return await _page(request, workspace, error, chosen=chosen)
    return stages.to(workspace, "pooling")


@router.get("/forest.svg")
def plot(workspace: TheWorkspace, measure: Measure, method: Method) -> Response:
    if (result := Synthesis(workspace.review.snapshot()).pool(measure, method)).failed:
        raise HTTPException(404)
    return Response(forest_plot(result), media_type="image/svg+xml")


def _shown(stage: Synthesis, analysis: Analysis) -> dict[str, Any]:
    try:
        result = stage.pool(analysis.measure, analysis.method)
    except InputError as error:
        return {"title": measure_in_words(analysis.measure), "problem": str(error)}
    # The review's own paragraph stands in place of this one's.
    _, *lines = outline(result.model_copy(update={"methods": ""}))
    return {"title": title(result), "problem": "", "result": result, "lines": lines}


async def _page(
    request: Request, workspace: Workspace, error: MedmagiError | None = None, **given: Any
) -> Response:
    def values() -> dict[str, Any]:
        stage = Synthesis(workspace.review.snapshot())
        analyses = stage.analyses
        return {
            "measures": {each: measure_in_words(each) for each in get_args(Measure)},
            "methods": {each: method_in_words(each) for each in get_args(Method)},
            "chosen": analyses[0] if analyses else Analysis(measure="RR", method="REML"),
            "analyses": [_shown(stage, analysis) for analysis in analyses],
            "paragraph": workspace.summary().methods,
        } | given

    return await stages.stage_page(request, workspace, "pooling", values, error)

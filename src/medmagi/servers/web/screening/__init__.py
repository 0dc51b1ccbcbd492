"""The pages of a review: screening, full texts, extraction and pooling."""

from fastapi import APIRouter

from medmagi.servers.web.screening import extraction, overview, papers, pooling, records, stages
from medmagi.servers.web.screening.workspace import lifespan

router = APIRouter(lifespan=lifespan)
for pages in (overview, records, stages, papers, extraction, pooling):
    router.include_router(pages.router)

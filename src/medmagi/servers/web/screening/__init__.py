"""The screening pages: upload, criteria, progress, a person's decisions, and the PRISMA diagram."""

from fastapi import APIRouter

from medmagi.servers.web.screening import downloads, overview, records, uploading
from medmagi.servers.web.screening.workspaces import lifespan

router = APIRouter(lifespan=lifespan)
for pages in (uploading, overview, records, downloads):
    router.include_router(pages.router)

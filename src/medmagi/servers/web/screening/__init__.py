"""The screening pages: upload, criteria, progress, a person's decisions, and the PRISMA diagram."""

from fastapi import APIRouter

from medmagi.servers.web.screening import overview, records
from medmagi.servers.web.screening.workspace import lifespan

router = APIRouter(lifespan=lifespan)
router.include_router(overview.router)
router.include_router(records.router)

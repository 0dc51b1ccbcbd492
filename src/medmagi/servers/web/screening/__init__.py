"""The screening pages: upload, criteria, progress, a person's decisions, and the PRISMA diagram."""

from fastapi import APIRouter

router = APIRouter()

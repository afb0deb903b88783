"""The web page's files, and Swagger UI's. They hold no data: that comes through the API."""

import hashlib
import re
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi_swagger import resources
from starlette.exceptions import HTTPException

router = APIRouter(include_in_schema=False)

MEDIA_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
FOLDERS = Path(resources.__file__).parent, Path(__file__).with_name("web")
FILES = {
    file.relative_to(folder).as_posix(): file
    for folder in FOLDERS
    for file in folder.rglob("*")
    if file.suffix in MEDIA_TYPES
}
STAMP = hashlib.sha256(b"".join(FILES[x].read_bytes() for x in sorted(FILES))).hexdigest()[:12]
"""The page asks for its files under it, so a browser can cache them until one changes."""
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"}


@router.get("/")
def home() -> Response:
    html = FILES["index.html"].read_bytes().replace(b'"static/', f'"static/{STAMP}/'.encode())
    return Response(html, headers=HEADERS, media_type="text/html")


@router.get("/docs")
def swagger() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Handful",
        swagger_js_url="static/swagger-ui-bundle.js",
        swagger_css_url="static/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},  # Or it sends our address to swagger.io.
    )


@router.get("/static/{name:path}")
def static_file(name: str) -> Response:
    # During an upgrade, the page may have come from a replica with another stamp.
    if (file := FILES.get(re.sub(r"^[0-9a-f]{12}/", "", name))) is None:
        raise HTTPException(404)
    cached = {"Cache-Control": "max-age=31536000, immutable"} if name.startswith(STAMP) else {}
    return Response(
        file.read_bytes(), headers=HEADERS | cached, media_type=MEDIA_TYPES[file.suffix]
    )

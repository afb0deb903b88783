"""The web page's files, and Swagger UI's. They hold no data: that comes through the API."""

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
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)


@router.get("/")
def home() -> Response:
    return static_file("index.html")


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
    if (file := FILES.get(name)) is None:
        raise HTTPException(404)
    headers = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"}
    return Response(file.read_bytes(), headers=headers, media_type=MEDIA_TYPES[file.suffix])

"""An error whose text is meant for the caller."""

from starlette.responses import JSONResponse

from koog import KoogError

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class Refusal(KoogError):
    """A request that is not served. Its message holds nothing that the caller may not see."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def to_json(self) -> dict[str, dict[str, str]]:
        """Return the body of the response, in the shape that OpenAI's clients also read."""
        message = str(self).encode(errors="replace").decode()
        return {"error": {"code": self.code, "message": message}}

    def response(self) -> JSONResponse:
        """Return the HTTP response."""
        return JSONResponse(self.to_json(), self.status, _HEADERS.get(self.status))

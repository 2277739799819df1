"""Images that a model can be shown."""

import posixpath
import re

from koog import ToolError
from koog.prompt import Attachment

MAX_IMAGE_BYTES = 3_750_000  # 5 MB once it is in base64, the lowest of the providers' limits

# By content, since providers refuse an image whose stated type is wrong.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


def as_image(path: str, data: bytes) -> Attachment | None:
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            if len(data) > MAX_IMAGE_BYTES:
                raise ToolError(f"{path!r} is an image of over 3.75 MB, the limit. Scale it down.")
            return Attachment(media_type, data, name=posixpath.basename(path))
    return None

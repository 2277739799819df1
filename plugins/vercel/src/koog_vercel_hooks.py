"""The entry point of koog-vercel. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_protocols() -> dict[str, str]:
    return {"vercel": "koog_vercel._endpoint:create"}

"""HTTP in which only a 404 or 410 means that a file is missing, and a range is right on a server without ranges."""

import html
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urldefrag, urljoin

import aiohttp
import yarl
from fsspec.asyn import sync_wrapper
from fsspec.implementations.http import HTTPFileSystem

_LINK = re.compile(r"""<a\s[^>]*?href=(["'])(.*?)\1""", re.IGNORECASE)
_PARTIAL, _PAST_THE_END = 206, 416


class StrictHTTP(HTTPFileSystem):
    def __init__(self, client_kwargs: dict[str, Any] | None = None, **options: Any) -> None:
        # aiohttp's own limit is on the whole transfer, which a large file may rightly pass.
        timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=30)
        super().__init__(client_kwargs={"timeout": timeout, **(client_kwargs or {})}, **options)

    def encode_url(self, url: str) -> yarl.URL:
        return yarl.URL(url, encoded="?" in url)  # quoting a signed URL again would break its signature

    def _raise_not_found_for_status(self, response: aiohttp.ClientResponse, url: str) -> None:
        if response.status >= 400 and response.status != _PAST_THE_END:
            kinds = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError, 410: FileNotFoundError}
            raise kinds.get(response.status, ConnectionError)(f"HTTP {response.status} {response.reason}")

    @asynccontextmanager
    async def _request(self, url: str, span: str | None = None) -> AsyncIterator[aiohttp.ClientResponse]:
        ranged = {"Range": f"bytes={span}", "Accept-Encoding": "identity"} if span else {}
        options = {**self.kwargs, "headers": {**self.kwargs.get("headers", {}), **ranged}}
        async with (await self.set_session()).get(self.encode_url(url), **options) as response:
            self._raise_not_found_for_status(response, url)
            yield response

    async def _info(self, url: str, **kwargs: Any) -> dict[str, Any]:
        # Not HEAD, which a URL that is signed for GET refuses.
        async with self._request(url, "0-0") as response:
            headers = response.headers
            size = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
            if response.status == _PARTIAL:
                await response.read()  # so that the connection is kept
            # A web server shows a folder as a page of links.
            page = response.content_type == "text/html" and response.status != _PAST_THE_END
            return {
                "name": url,
                "type": "directory" if page else "file",
                "size": int(size) if size.isdigit() else 0,
                "etag": headers.get("ETag") or headers.get("Last-Modified", ""),
            }

    async def _ls(self, url: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        folder = url.rstrip("/") + "/"
        async with self._request(folder) as response:
            page = await response.text(errors="replace")
        links = {urldefrag(urljoin(folder, html.unescape(link))).url for _, link in _LINK.findall(page)}
        inside = sorted(link for link in links if re.fullmatch(re.escape(folder) + r"[^/?]+/?", link))
        # A name that turns into a path when it is unquoted could lead an output file out of its folder.
        inside = [link for link in inside if not re.search(r"%2f|%5c|^%2e", link[len(folder) :], re.IGNORECASE)]
        entries = [{"name": link, "size": None, "type": "directory" if link[-1] == "/" else "file"} for link in inside]
        return entries if detail else inside

    ls = sync_wrapper(_ls)

    async def _cat_file(self, url: str, start: int | None = None, end: int | None = None, **kwargs: Any) -> bytes:
        span = f"{start or 0}-{'' if end is None else end - 1}" if start or end else None
        async with self._request(url, span) as response:
            if response.status == _PAST_THE_END:
                return b""
            if response.status == _PARTIAL:
                return await response.read()
            content = bytearray()
            async for block in response.content.iter_any():
                content += block
                if end is not None and len(content) >= end:
                    break
            return bytes(content[start:end])

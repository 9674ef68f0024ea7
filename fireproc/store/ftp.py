"""FTP in which a fault is never taken for a missing file, and a range moves little more than its own bytes."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from ftplib import error_perm, error_temp
from pathlib import Path
from typing import Any

from fsspec.implementations.ftp import FTPFileSystem

_BLOCK = 2**18
_UNKNOWN_COMMAND = ("500", "502", "504")


class StrictFTP(FTPFileSystem):
    cachable = True  # one login for each thread, not for each call

    def _connect(self) -> None:
        try:
            super()._connect()
        except error_perm as error:
            raise PermissionError(
                f"the login was refused ({error}): set FSSPEC_FTP_USERNAME and FSSPEC_FTP_PASSWORD"
            ) from None

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        path = self._strip_protocol(path)
        try:
            listed = self._facts(path)
        except error_perm as error:
            self.info(path)
            raise PermissionError(str(error)) from None
        entries = [self._entry(f"{path.rstrip('/')}/{name}", facts) for name, facts in listed]
        return entries if detail else [entry["name"] for entry in entries]

    def _facts(self, path: str) -> list[tuple[str, dict[str, str]]]:
        try:
            return [(name, facts) for name, facts in self.ftp.mlsd(path) if facts["type"] not in ("cdir", "pdir")]
        except error_perm as error:
            if not str(error).startswith(_UNKNOWN_COMMAND):
                raise
        lines: list[str] = []
        self.ftp.dir(path, lines.append)
        rows = [row for line in lines if len(row := line.split(maxsplit=8)) == 9]
        kinds = {"-": "file", "d": "dir"}
        # The hour is left out, as `ls -l` puts the year in its place after six months.
        return [
            (name.partition(" -> ")[0], {"type": kinds.get(mode[0], "link"), "size": size, "modify": f"{month} {day}"})
            for mode, _, _, _, size, month, day, _, name in rows
        ]

    def _entry(self, path: str, facts: dict[str, str]) -> dict[str, Any]:
        folder, size = facts["type"] == "dir", int(facts.get("size", 0))
        if facts["type"] not in ("dir", "file"):  # a link, whose own size says nothing
            try:
                self.ftp.voidcmd("TYPE I")
                size = self.ftp.size(path)
            except error_perm:
                with suppress(error_perm):
                    folder = bool(self.ftp.cwd(path))
        return {"name": path, "type": "directory" if folder else "file", "size": size, "modify": facts.get("modify")}

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any) -> bytes:
        return b"".join(self._blocks(path, start or 0, end))

    def get_file(self, rpath: str, lpath: str, **kwargs: Any) -> None:
        with Path(lpath).open("wb") as copy:
            copy.writelines(self._blocks(rpath, 0, None))

    def _blocks(self, path: str, start: int, end: int | None) -> Iterator[bytes]:
        self.ftp.voidcmd("TYPE I")
        try:
            data = self._retrieve(path, start, None if end is None else end - start)
        except error_perm as error:
            # 550 also stands for "forbidden", so only a listing can say that the file is missing.
            if start >= self.info(path)["size"]:
                return
            raise PermissionError(str(error)) from None
        with data:
            while start != end and (block := data.recv(_BLOCK if end is None else min(_BLOCK, end - start))):
                start += len(block)
                yield block
        if start != end:
            self.ftp.voidresp()  # raises unless the file itself ended
            return
        with suppress(error_temp):  # the server's complaint that we hung up
            self.ftp.voidresp()

    def _retrieve(self, path: str, start: int, length: int | None) -> socket.socket:
        if length is None or self.tls:
            return self.ftp.transfercmd(f"RETR {path}", start or None)
        # FTP cannot say where a range ends: the server sends on until we hang up. A narrow window bounds what is
        # then on its way, and small segments what it has queued. Both must be set before connecting.
        data = socket.socket(self.ftp.af)
        try:
            data.settimeout(self.timeout)
            data.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, max(length // 32, 2**13))
            with suppress(OSError, AttributeError):  # not on every system
                data.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
            data.connect(self.ftp.makepasv())
            self.ftp.sendcmd(f"REST {start}")
            self.ftp.sendcmd(f"RETR {path}")
        except BaseException:
            data.close()
            raise
        return data

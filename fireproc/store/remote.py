"""Reaching a remote file system: its login, its retries, and messages that hold no secret."""

import errno
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import fsspec
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from fireproc.errors import FireprocError, InputError, StorageError

T = TypeVar("T")
Action = Callable[[fsspec.AbstractFileSystem, str], T]

ATTEMPTS = 5
FIRST_WAIT = 0.2

# A password may hold any character, so it runs to the last @; digits and a slash are a port instead.
PASSWORD = re.compile(r"(?<=://)[^/:\s\[]*:(?!\d+/)\S*@")
_USER = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(https?://[^?\n]*)\?\S*")

_ANSWERS = (FileNotFoundError, FireprocError)

_anonymous_buckets: dict[str, bool] = {}


def redact(text: str) -> str:
    """A URL, or a message that quotes some, without logins and signed queries."""
    if "://" not in text:
        return text
    if "@" in text:
        text = _USER.sub("", PASSWORD.sub("", text))
    return _QUERY.sub(r"\1", text) if "?" in text else text


def call_remote(url: str, action: Action[T]) -> T:
    """Call `action(filesystem, path)`. A fault is retried, then raised as `StorageError`."""
    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(FIRST_WAIT) + wait_random(0, FIRST_WAIT),
        reraise=True,
    )
    try:
        return retrying(_on_s3 if url.startswith("s3://") else _attempt, url, action)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), redact(url)) from None
    except _ANSWERS:
        raise
    except Exception as error:  # each protocol's library has exceptions of its own
        raise StorageError(f"cannot reach {redact(url)}: {redact(str(error)) or type(error).__name__}") from None


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, (*_ANSWERS, PermissionError))


def _attempt(url: str, action: Action[T], **options: Any) -> T:
    try:
        filesystem, path = _open(url, options)
    except (ValueError, ImportError) as error:
        raise InputError(f"cannot open {redact(url)}: {redact(str(error))}") from None
    try:
        return action(filesystem, path)
    except BaseException as error:
        if url.startswith("ftp://") and not isinstance(error, _ANSWERS):
            filesystem.clear_instance_cache()  # its connection is broken, or in the middle of a reply
        raise


def _open(url: str, options: dict[str, Any]) -> tuple[fsspec.AbstractFileSystem, str]:
    protocol = url.partition("://")[0]
    options = options | _settings(protocol)
    if protocol == "ftp":
        from fireproc.store.ftp import StrictFTP

        return StrictFTP(**options | StrictFTP._get_kwargs_from_urls(url)), StrictFTP._strip_protocol(url)
    if protocol in ("http", "https"):
        from fireproc.store.http import StrictHTTP

        return StrictHTTP(**options), url
    return fsspec.url_to_fs(url, use_listings_cache=False, **options)


def _settings(protocol: str) -> dict[str, Any]:
    """fsspec's own settings, with the environment as it is now and not as it was at import."""
    current: dict[str, Any] = {}
    fsspec.config.set_conf_env(current)
    return fsspec.config.conf.get(protocol, {}) | current.get(protocol, {})


def _on_s3(url: str, action: Action[T]) -> T:
    """Sign if there is an account, or else do not; if that is refused, try the other way.

    So only a bucket that refuses strangers makes botocore ask a cloud's metadata address for a role.
    """
    from botocore.exceptions import NoCredentialsError

    bucket = url.split("/")[2]
    preferred = _anonymous_buckets.get(bucket, not (_has_aws_account() or {"key", "profile"} & set(_settings("s3"))))
    refusals = []
    for anonymous in (preferred, not preferred):
        try:
            result = _attempt(url, action, anon=anonymous, config_kwargs={"retries": {"total_max_attempts": 1}})
        except (PermissionError, NoCredentialsError) as error:
            refusals.append(error)
        else:
            _anonymous_buckets[bucket] = anonymous
            return result
    raise PermissionError(f"{refusals[0]}: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")


@cache
def _has_aws_account() -> bool:
    import botocore.session

    resolver = botocore.session.get_session().get_component("credential_provider")
    resolver.remove("iam-role")
    return resolver.load_credentials() is not None

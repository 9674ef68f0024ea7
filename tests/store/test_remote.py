import random

import pytest

from fireproc.errors import InputError, StorageError
from fireproc.store import remote
from fireproc.store.files import exists, local_copy, read_bytes, redact, resolve, write_bytes
from fireproc.store.listing import list_files
from tests.servers import PASSWORD

CONTENT = random.Random(0).randbytes(12_000_000)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0)


@pytest.fixture
def archive(tmp_path):
    for name, content in {"2023/01/big.nc": CONTENT, "2023/02/a b.nc": b"small", "empty.nc": b""}.items():
        write_bytes(str(tmp_path / "archive" / name), content, durable=False)
    return tmp_path / "archive"


@pytest.mark.parametrize("modern", [True, False])
def test_listing_gives_sizes_and_stamps(server, archive, modern):
    server.modern = modern
    url = server.publish(archive)
    entries = list_files(url)
    assert [(entry.relative, entry.size) for entry in entries] == [
        ("2023/01/big.nc", len(CONTENT)),
        ("2023/02/a b.nc", 5),
        ("empty.nc", 0),
    ]
    assert all(entry.stamp for entry in entries)
    assert read_bytes(entries[1].url) == b"small"
    assert list_files(f"{url}/20*/*/*.nc") == entries[:2]
    assert list_files(url, enter=lambda folder: not folder.endswith("/01")) == entries[1:]
    assert list_files(entries[0].url)[0][:3] == entries[0][:3]


@pytest.mark.parametrize("modern", [True, False])
def test_ranges_equal_slices(server, archive, modern):
    server.modern = modern
    url, size = f"{server.publish(archive)}/2023/01/big.nc", len(CONTENT)
    spans = [
        (0, 1),
        (5, 5),
        (7, 70_000),
        (size - 3, size),
        (size - 3, size + 9),
        (size, size + 1),
        (size + 5, size + 9),
    ]
    for start, end in [*spans, (size - 9, None), (None, 9), (None, None)]:
        assert read_bytes(url, start, end) == CONTENT[start:end]
    with local_copy(url) as path:
        assert path.read_bytes() == CONTENT


@pytest.mark.parametrize("length", [4096, 2_000_000])
def test_a_range_moves_little_more_than_itself(server, archive, length):
    read_bytes(f"{server.publish(archive)}/2023/01/big.nc", 1_000_000, 1_000_000 + length)
    assert length <= server.served <= 1.2 * length + 200_000


def test_a_missing_file_is_missing(server, archive):
    url = server.publish(archive)
    assert exists(f"{url}/empty.nc")
    assert not exists(f"{url}/2024/01/none.nc")
    with pytest.raises(FileNotFoundError):
        read_bytes(f"{url}/none.nc", 0, 10)
    with pytest.raises(InputError, match="does not exist"):
        list_files(f"{url}/2024")


@pytest.mark.parametrize(
    "action",
    [
        lambda url: len(list_files(url)) == 3,
        lambda url: len(list_files(f"{url}/*/*/*.nc")) == 2,
        lambda url: exists(f"{url}/empty.nc"),
        lambda url: read_bytes(f"{url}/2023/01/big.nc", 2, 9) == CONTENT[2:9],
    ],
    ids=["list", "glob", "exists", "read"],
)
def test_a_fault_is_retried_and_never_means_missing(server, archive, action):
    url = server.publish(archive)
    server.faults = 2
    assert action(url)
    server.faults = 1000
    with pytest.raises(StorageError):
        action(url)


@pytest.mark.parametrize("protocol", ["ftp", "http"])
def test_a_download_that_breaks_off_is_never_taken_for_the_file(request, archive, protocol):
    server = request.getfixturevalue(f"{protocol}_server")
    url = f"{server.publish(archive)}/2023/01/big.nc"
    server.cuts = 2
    assert read_bytes(url, 10, 3_000_000) == CONTENT[10:3_000_000]
    server.cuts = 2
    with local_copy(url) as path:
        assert path.read_bytes() == CONTENT
    server.cuts = 1000
    with pytest.raises(StorageError):
        read_bytes(url)


def test_a_refused_ftp_login_says_where_to_set_it(ftp_server, monkeypatch):
    monkeypatch.setenv("FSSPEC_FTP_PASSWORD", "wrong-secret")
    with pytest.raises(StorageError, match="FSSPEC_FTP_PASSWORD") as refusal:
        list_files(f"{ftp_server.url}/jma")
    assert "wrong-secret" not in str(refusal.value)


def test_a_public_bucket_needs_no_account_and_asks_for_no_role(s3_server, archive, monkeypatch):
    url = s3_server.publish(archive, public=True)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    asked = []
    for provider in ("botocore.credentials.InstanceMetadata", "aiobotocore.credentials.AioInstanceMetadata"):
        monkeypatch.setattr(f"{provider}Provider.load", asked.append)
    assert read_bytes(list_files(url)[1].url) == b"small"
    assert not asked


def test_a_private_bucket_without_an_account_names_the_keys(s3_server, archive, monkeypatch):
    url = s3_server.publish(archive)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(StorageError, match="AWS_ACCESS_KEY_ID"):
        read_bytes(f"{url}/2023/01/big.nc", 0, 9)


def test_a_signed_query_is_used_and_never_shown(http_server, archive):
    folder = http_server.publish(archive)
    (entry,) = list_files(f"{folder}/2023/01/big.nc?signature={PASSWORD}%2F")
    assert (entry.name, entry.relative, entry.size) == ("big.nc", "big.nc", len(CONTENT))
    with pytest.raises(FileNotFoundError) as missing:
        read_bytes(f"{folder}/none.nc?signature={PASSWORD}")
    http_server.faults = 1000
    with pytest.raises(StorageError) as fault:
        read_bytes(entry.url)
    assert PASSWORD not in f"{missing.value} {fault.value}"


@pytest.mark.parametrize("login", ["me:secret", "me:sec#r/et", "me:sec@ret", "me@mail.example:secret", "me:12secret"])
def test_a_password_in_a_url_is_refused_unseen(login):
    with pytest.raises(InputError, match=r"^ftp://127.0.0.1:21/jma holds a password"):
        resolve(f"ftp://{login}@127.0.0.1:21/jma")


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:80/a@2x.png", "s3://bucket/a:b@c?.png", "http://[::1]:80/a@b", "/a?b"]
)
def test_an_innocent_url_is_left_alone(url):
    assert resolve(url) == redact(url) == url


def test_only_whole_uploads_are_trusted(ftp_server):
    with pytest.raises(InputError, match="object store"):
        write_bytes(f"{ftp_server.url}/table.parquet", b"")

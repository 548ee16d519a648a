"""An archive in object storage, through fsspec. There are no locks, and no renaming."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from reportgen.archive import layout
from reportgen.archive.folders import Folder
from reportgen.errors import InputError, OutputError, ReportgenError
from reportgen.files import Content, read_content

_MAX_REQUESTS = 16
_S3 = "s3fs"
_CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    ".zip": "application/zip",
    ".gz": "application/gzip",
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")},
}
_FOR_EVER, _ASK_AGAIN = "max-age=31536000, immutable", "no-cache"
# By protocol. The others of fsspec's protocols unpack or cache files, or cannot be written.
PACKAGES = {
    **dict.fromkeys(("s3", "s3a"), _S3),
    **dict.fromkeys(("gs", "gcs"), "gcsfs"),
    **dict.fromkeys(("az", "abfs"), "adlfs"),
}


def _upload_options(package: str, name: str) -> dict[str, Any]:
    """The headers that a static host is to send, in the words of each file system."""
    kind = _CONTENT_TYPES[PurePosixPath(name).suffix]
    caching = _FOR_EVER if name.startswith((layout.ASSETS, layout.LEDGER)) else _ASK_AGAIN
    if package == "gcsfs":
        return {"content_type": kind, "fixed_key_metadata": {"cache_control": caching}}
    if package == "adlfs":
        from azure.storage.blob import ContentSettings

        return {"content_settings": ContentSettings(content_type=kind, cache_control=caching)}
    return {"ContentType": kind, "CacheControl": caching}


class ObjectFolder(Folder):
    is_local = False

    def __init__(self, url: str) -> None:
        protocol, _, root = url.rstrip("/").partition("://")
        if protocol not in PACKAGES:
            raise InputError(
                f"{url.partition(':')[0]}://: an archive is a folder, or a URL that starts with "
                "s3://, gs:// or az://"
            )
        if ":" in urlsplit(url).netloc.rpartition("@")[0]:
            raise InputError(
                f"{protocol}://: a URL may hold no password; set it in the environment"
            )
        if "::" in url or set(url) & set("*?[#"):
            raise InputError(f"{url}: write an archive's URL as {protocol}://BUCKET/FOLDER")
        self._url, self._package = f"{protocol}://{root}", PACKAGES[protocol]
        try:
            from fsspec.core import url_to_fs

            with self._failing(InputError, "cannot be opened"):
                self._files, self._root = url_to_fs(self._url, use_listings_cache=False)
        except ImportError as error:
            raise InputError(f"{url}: needs `pip install '{self._package}'`") from error

    @contextmanager
    def _failing(self, kind: type[ReportgenError], what: str, name: str = "") -> Iterator[None]:
        try:
            yield
        except (ImportError, MemoryError):
            raise
        # The clients' errors have no base class in common.
        except Exception as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise kind(f"{self.path(name)}: {what}: {cause}") from error

    def path(self, name: str = "") -> str:
        return f"{self._url}/{name}".rstrip("/")

    def _sizes_in(self, subfolder: str) -> dict[str, int]:
        found = []
        with self._failing(InputError, "cannot be read"), suppress(FileNotFoundError):
            found = self._files.ls(f"{self._root}/{subfolder}".rstrip("/"), detail=True)
        return {one["name"].rpartition("/")[2]: one["size"] for one in found}

    def list_files(self, subfolder: str) -> Collection[str]:
        return self._sizes_in(subfolder).keys()

    def measure(self, names: Iterable[str]) -> dict[str, int]:
        places = {name: name.rpartition("/")[::2] for name in names}
        sizes = {parent: self._sizes_in(parent) for parent in {one[0] for one in places.values()}}
        return {name: sizes[at][own] for name, (at, own) in places.items() if own in sizes[at]}

    def _fetch(self, name: str) -> bytes | None:
        # s3fs would first ask for the size, to fetch a large file in parts.
        content, options = None, {"max_concurrency": 1} if self._package == _S3 else {}
        with self._failing(InputError, "cannot be read", name), suppress(FileNotFoundError):
            content = self._files.cat_file(f"{self._root}/{name}", **options)
        return content

    def read_all(self, names: Iterable[str]) -> dict[str, bytes]:
        wanted = list(names)
        with ThreadPoolExecutor(_MAX_REQUESTS) as pool:
            found = zip(wanted, pool.map(self._fetch, wanted), strict=True)
            return {name: content for name, content in found if content is not None}

    @contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        if (content := self._fetch(name)) is None:
            raise InputError(f"{self.path(name)}: is missing")
        with TemporaryDirectory(prefix="reportgen-") as scratch:
            copy = Path(scratch, PurePosixPath(name).name)
            with self._failing(InputError, "cannot be copied to the scratch folder", name):
                copy.write_bytes(content)
            try:
                yield copy
            except InputError as error:
                kind = type(error) if isinstance(error, layout.NewerFormatError) else InputError
                raise kind(str(error).replace(str(copy), self.path(name))) from error

    def check_writable(self) -> None:
        """There are no links in object storage."""

    def writing(self) -> nullcontext[None]:
        return nullcontext()

    def write(self, files: Mapping[str, Content]) -> None:
        for name, content in files.items():
            with self._failing(OutputError, "cannot be written", name):
                options = _upload_options(self._package, name)
                self._files.pipe_file(f"{self._root}/{name}", read_content(content), **options)

    def remove(self, names: Iterable[str]) -> None:
        def remove_one(name: str) -> None:
            with self._failing(OutputError, "cannot be deleted", name), suppress(FileNotFoundError):
                self._files.rm_file(f"{self._root}/{name}")

        with ThreadPoolExecutor(_MAX_REQUESTS) as pool:
            list(pool.map(remove_one, names))

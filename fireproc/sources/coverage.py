"""Reading from coverage.nc the months in which clouds or gaps hid a place."""

import numpy as np

from fireproc.errors import UnreadableFileError
from fireproc.store.files import local_copy, redact
from fireproc.store.provenance import check_provenance

BLOCK = 256


def unseen_months(urls: list[str], latitude: np.ndarray, longitude: np.ndarray, months: np.ndarray) -> np.ndarray:
    """For each place and month, whether no file shows a clear look. A place that none ever shows counts as seen."""
    mapped, clear = np.zeros(len(latitude), bool), np.zeros((len(latitude), len(months)), bool)
    for url in urls:
        covered, looks = _looks(url, latitude, longitude)
        wanted = np.isin(covered, months)
        mapped |= looks.any(axis=1)
        clear[:, covered[wanted] - months[0]] |= looks[:, wanted] > 0
    return mapped[:, None] & ~clear


def _looks(url: str, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The file's months, and each place's clear looks in each month."""
    import netCDF4

    try:
        with local_copy(url) as path, netCDF4.Dataset(path) as file:
            check_provenance(getattr(file, "fireproc", None), url)
            file.set_auto_mask(False)
            time = file["time"]
            dates = np.ravel(np.asarray(netCDF4.num2date(time[:], time.units, getattr(time, "calendar", "standard"))))
            months = np.array([(date.year - 1970) * 12 + date.month - 1 for date in dates], int)
            y, x = file["latitude"][:], file["longitude"][:]
            step = max(np.ptp(y), np.ptp(x)) / max(len(y) - 1, len(x) - 1, 1) or 0.02
            row = np.round((y[0] - latitude) / step).astype(int)
            column = np.round(((longitude - x[0] + step) % 360 - step) / step).astype(int)
            inside = (row >= 0) & (row < len(y)) & (column >= 0) & (column < len(x))
            looks = np.zeros((len(latitude), len(months)))
            # The grid can be a whole disk, so only blocks that hold a place are read.
            block = np.where(inside, row // BLOCK * len(x) + column // BLOCK, -1)
            for here in (block == one for one in np.unique(block[inside])):
                top, left = row[here].min(), column[here].min()
                window = file["clear_looks"][:, top : row[here].max() + 1, left : column[here].max() + 1]
                looks[here] = window[:, row[here] - top, column[here] - left].T
    except (OSError, IndexError, RuntimeError) as error:
        raise UnreadableFileError(f"cannot read {redact(url)}: {error}: run detect again, or delete it") from error
    return months, looks

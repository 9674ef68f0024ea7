import numpy as np
import pyproj
import pytest

from fireproc.scenes.geostationary import projection

CRS = "+proj=geos +sweep={} +lon_0={} +h=35785863.0 +a=6378137.0 +b=6356752.300"
pytestmark = pytest.mark.parametrize("crs", [CRS.format("y", 140.7), CRS.format("x", -137.0)])


def test_places_project_as_in_proj(crs):
    latitude, longitude = np.linspace(-90, 90, 361)[:, None], np.linspace(-180, 180, 719)[None]
    expected = np.array(pyproj.Proj(crs)(*np.broadcast_arrays(longitude, latitude)))
    found = np.array(projection(crs).project(latitude, longitude))
    np.testing.assert_allclose(np.where(np.isfinite(found), found, np.inf), expected, atol=1e-3, rtol=0)


def test_pixels_are_located_as_in_proj(crs):
    x, y = np.linspace(-5.5e6, 5.5e6, 401)[None], np.linspace(-5.5e6, 5.5e6, 400)[:, None]
    expected = np.array(pyproj.Proj(crs)(*np.broadcast_arrays(x, y), inverse=True))
    latitude, longitude = projection(crs).locate(x, y)
    found = np.nan_to_num([(longitude + 180) % 360 - 180, latitude], nan=np.inf)
    np.testing.assert_allclose(found, expected, atol=1e-7, rtol=0)

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from fireproc.errors import InputError
from fireproc.grid import Region
from fireproc.period import Period
from fireproc.scenes.archive import plan_scenes
from fireproc.scenes.names import folder_span
from fireproc.scenes.scene import Reading
from fireproc.scenes.schedule import Schedule
from fireproc.simulation.ptree_writer import ptree_path

HUNAN = Region.from_box((108.8, 24.6, 114.3, 30.2))
DAY = datetime(2021, 3, 1, tzinfo=UTC)


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def at(*minutes):
    return [DAY + timedelta(minutes=each) for each in minutes]


def plan(folder, region=None, hours=None, every=None, years=None, start=None, end=None, timezone=None):
    schedule = Schedule.from_options(Period.from_options(years, start, end, timezone), hours, every, region)
    return plan_scenes(folder, schedule, Reading(region))


def test_the_papers_hours_are_twenty_slots_a_day(tmp_path):
    touch(tmp_path, map(ptree_path, at(*range(0, 1440, 10))))
    found = plan(tmp_path, hours="08:00-17:30", every=30, timezone="Asia/Shanghai", years=2021)
    assert [slot.time for slot in found.slots] == at(*range(0, 600, 30))
    assert len(found.missing) == 364 * 20


def test_hours_may_run_over_midnight_and_follow_the_sun_without_a_zone(tmp_path):
    touch(tmp_path, map(ptree_path, at(*range(0, 1440, 60))))
    assert [slot.time.hour for slot in plan(tmp_path, HUNAN, hours="22:00-1:00").slots] == [15, 16, 17, 18]
    with pytest.raises(InputError, match="--timezone"):
        plan(tmp_path, hours="22:00-1:00")


def test_gaps_are_found_at_the_archives_own_cadence_but_not_at_night_or_for_housekeeping(tmp_path):
    minutes = {day * 1440 + minute for day in (0, 1) for minute in range(120, 240, 10)} - {160, 1600, 200, 1640, 1570}
    touch(tmp_path, map(ptree_path, at(*minutes)))
    assert plan(tmp_path).missing == at(200, 1570, 1640)


def test_the_satellite_on_duty_is_preferred(tmp_path):
    touch(tmp_path, [f"NC_H0{n}_202{year}0301_0000_R21_FLDK.06001_06001.nc" for n in (8, 9) for year in (2, 3)])
    assert [slot.sources[0].platform for slot in plan(tmp_path).slots] == ["Himawari-8", "Himawari-9"]


def test_only_the_needed_bands_and_segments_of_hsd_are_planned(tmp_path):
    name = "HS_H08_20210301_0000_B{:02}_FLDK_R20_S{:02}10.DAT.bz2"
    touch(tmp_path, [name.format(band, segment) for band in range(1, 17) for segment in range(1, 9)])
    assert {entry.name for entry in plan(tmp_path, HUNAN).files} == {name.format(band, 3) for band in (3, 4, 7, 14, 15)}
    with pytest.raises(InputError, match="segment 9"):
        plan(tmp_path, Region.from_box((145, -43, 148, -41)))


@pytest.mark.parametrize(
    ("folder", "wanted"),
    [
        ("2021", True),
        ("2020", False),
        ("202103", True),
        ("202103/01", True),
        ("2021/03/02", False),
        ("2021/03/01/0030", True),
        ("2021/03/01/0040", False),
        ("2021/03/01/1000", False),
    ],
)
def test_remote_folders_of_other_times_are_not_entered(folder, wanted):
    period = Period.from_options(None, "2021-03-01T08:00", "2021-03-01", "+08:00")
    assert Schedule.from_options(period, "08:00-17:30", 30, None).wants_any(*folder_span(f"s3://x/{folder}")) is wanted


def test_a_box_may_cross_the_date_line():
    region = Region.from_box((175, -20, -178, -15))
    assert region.contains(-17, np.array([179, -179, 181, 170, -170])).tolist() == [1, 1, 1, 0, 0]

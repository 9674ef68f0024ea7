"""`evaluate registry`: how much of a simulation's known answer a registry found."""

from typing import TYPE_CHECKING

from fireproc.errors import InputError
from fireproc.pipelines.run import summary
from fireproc.simulation.truth import match_sources
from fireproc.sources.calendar import KINDS
from fireproc.sources.stored import find_registry
from fireproc.store.files import Location, resolve
from fireproc.store.tables import read_table, to_geodataframe, with_points

if TYPE_CHECKING:
    import geopandas


def evaluate_registry(*, registry: Location | None = None, truth: Location | None = None) -> "geopandas.GeoDataFrame":
    """Each thing that `simulate` planted, with `found_as`: the kind of the registry's source there, if there is one."""
    if registry is None or truth is None:
        raise InputError("give --registry, from mine, and --truth, from simulate")
    sources, _ = read_table(find_registry(registry), "sources")
    matched, others = match_sources(read_table(resolve(truth), "simulation truth")[0], sources)
    planted = to_geodataframe(with_points(matched))
    real = planted[planted.kind.isin(KINDS)]
    wildfires = planted[planted.kind == "wildfire"]
    right = (real.kind == real.found_as).sum()
    summary.info(
        f"SIMULATED: {right} of {len(real)} planted sources found with the right kind "
        f"({right / max(len(real), 1):.0%}); "
        f"{wildfires.found_as.notna().sum()} of {len(wildfires)} wildfires taken for a source; "
        f"{others} sources where none was planted."
    )
    return planted

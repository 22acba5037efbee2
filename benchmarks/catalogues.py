"""The public catalogues that the benchmarks use. docs/performance.md lists their sources."""

from dataclasses import replace
from pathlib import Path

from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Range

CATALOGUE_FILENAMES = {
    "Bay Area": "bay_area_anss_1989_1995.csv",
    "SDSS slice": "SDSS_gal_z005_rs.survey_ascii",
    "World earthquakes": "Earthquakes_20201001-20210331.csv",
    "Fiji": "quakes.csv",
    "Italy": "query.txt",
    "SkyServer": "Skyserver_SQL2_27_2018 6_51_39 PM.csv",
    "Virgo": "asu.fit",
    "USGS week": "earthquakes.json",
}
PLATE_BOUNDARIES_FILENAME = "PB2002_boundaries.json"
_LARGE_CATALOGUES = ("Bay Area", "SDSS slice", "World earthquakes")


def load_catalogue(data_directory: Path, name: str) -> Dataset:
    """Read a catalogue.

    Parameters
    ----------
    data_directory
        The directory that contains the files of `CATALOGUE_FILENAMES`.
    name
        A key of `CATALOGUE_FILENAMES`, or "SDSS cut" for the slice within RA 155 to 205 and Dec 5 to 45.
    """
    if name != "SDSS cut":
        return Dataset.read(data_directory / CATALOGUE_FILENAMES[name])
    dataset = load_catalogue(data_directory, "SDSS slice")
    filters = (Range("ra", 155, 205), Range("dec", 5, 45))
    return replace(dataset, selection=replace(dataset.selection, filters=filters))


def get_large_catalogue_paths(data_directory: Path | None) -> dict[str, Path]:
    """Return the paths of the three largest catalogues by name, or no paths if `data_directory` is None."""
    if data_directory is None:
        return {}
    return {name: data_directory / CATALOGUE_FILENAMES[name] for name in _LARGE_CATALOGUES}

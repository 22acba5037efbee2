"""The rows of the catalogue's table, in which filaments are listed under their paths."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ridgeci_app.model.table_format import TableCell, format_feature_table

_BLANK_CELL = (-np.inf, "")


@dataclass(frozen=True)
class CatalogueRows:
    """A formatted table. A path of several filaments has its own row, and a path of one shares its row.

    Attributes
    ----------
    columns : list of (title, unit)
    rows : list of tuple of TableCell
    parent_indices : list of int or None
        For each row, the index of its path's row; None at the top level.
    feature_indices : list of int
        For each row, the index of the feature that it selects. For a path that is its longest filament.
    candidate_indices : range
        The rows of the candidates.
    """

    columns: list[tuple[str, str]]
    rows: list[tuple[TableCell, ...]]
    parent_indices: list[int | None]
    feature_indices: list[int]
    candidate_indices: range


def build_catalogue_rows(
    features: pd.DataFrame, paths: pd.DataFrame | None, candidates: pd.DataFrame, min_p_value: float
) -> CatalogueRows:
    """Format the exported tables of the filaments or walls, their paths and the candidates as one.

    Parameters
    ----------
    features, paths, candidates : DataFrame
        `paths` is None for walls.
    min_p_value : float
        The least p-value or q-value that the significance test can resolve.

    Returns
    -------
    CatalogueRows
        The row of each feature or candidate has the index of its number minus one. The paths' rows follow.
    """
    candidate_indices = range(len(features), len(features) + len(candidates))
    tables = [candidates.rename(columns={"candidate": features.columns[0]})]
    parent_indices: list[int | None] = [None] * len(features)
    longest_indices = []
    if paths is not None:
        path_numbers = features["path_number"].tolist()
        tables.append(paths[paths["path_number"].map(features["path_number"].value_counts()) > 1])
        row_indices = {
            number: index for index, number in enumerate(tables[-1]["path_number"], candidate_indices.stop)
        }
        parent_indices = [row_indices.get(number) for number in path_numbers]
        longest_indices = [path_numbers.index(number) for number in row_indices]

    # One table, so that all rows are rounded alike. The nullable type keeps padded integers as integers.
    integer_types = {name: "Int64" for name in features if features[name].dtype.kind == "i"}
    tables = [table[[name for name in features if name in table]] for table in tables]
    combined = pd.concat([features.astype(integer_types), *tables], ignore_index=True)
    columns, rows = format_feature_table(combined, min_p_value)
    parent_indices += [None] * (len(rows) - len(features))
    for index, row in enumerate(rows):
        if index >= len(features):
            row = tuple(_BLANK_CELL if cell[0] == -np.inf else cell for cell in row)
        if index in candidate_indices:
            row = ((index + 1, f"Candidate {row[0][1]}".strip()), *row[1:])
        elif parent_indices[index] is not None:
            row = ((row[1][0], ""), *row[1:])
        rows[index] = row
    feature_indices = [*range(candidate_indices.stop), *longest_indices]
    return CatalogueRows(columns, rows, parent_indices, feature_indices, candidate_indices)

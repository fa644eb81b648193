"""What the stories of following share."""

import pytest

# Where the warehouse makes no difference to the story.
one_warehouse = pytest.mark.warehouses("duckdb")


def followed(project, table="orders"):
    """Syncs, and gives the table's changes, which must have come from the feed."""
    report = project.sync()[table]
    assert (report.method, report.told("heal")) == (project.method, []), report.reason
    return report.changes

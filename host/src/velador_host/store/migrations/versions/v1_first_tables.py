"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stays",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("bed", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("agreed_by", sa.Text, nullable=False),
        sa.Column("agreed_at", sa.Double, nullable=False),
        sa.Column("agreed_scopes", sa.JSON, nullable=False),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("withdrawn", sa.JSON, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.UniqueConstraint("bed", "id"),
    )
    op.create_table(
        "beds",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("stay", sa.Integer, sa.ForeignKey("stays.key")),
        sa.Column("stay_pending", sa.Boolean, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("model_file", sa.Text),
    )
    op.create_table(
        "boots",
        sa.Column("node", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("began_at", sa.Double, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("boot", sa.Text, nullable=False),
        sa.Column("received", sa.JSON, nullable=False),
        sa.UniqueConstraint("node", "id"),
    )
    op.create_table(
        "readings",
        sa.Column("run", sa.Integer, sa.ForeignKey("runs.key"), primary_key=True),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("stay", sa.Integer, sa.ForeignKey("stays.key"), nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("time_uncertain", sa.Boolean, nullable=False),
        sa.Column("t_s", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("channel", sa.Text),
        sa.Column("values", sa.JSON, nullable=False),
        sa.Column("withheld", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Index("readings_by_stay", "stay", "kind", "time"),
    )
    op.create_table(
        "cards",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("card", sa.JSON, nullable=False),
    )
    op.create_table(
        "set_aside",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )

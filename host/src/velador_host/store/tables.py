"""The store's tables as they are today. A change here needs a migration. Times are Unix seconds by the host's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

stays = Table(
    "stays",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("bed", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("agreed_by", Text, nullable=False),
    Column("agreed_at", Double, nullable=False),
    Column("agreed_scopes", JSON, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("withdrawn", JSON, nullable=False),  # scope: when, for those withdrawn here and not on the node
    Column("ended_at", Double),
    UniqueConstraint("bed", "id"),
)

beds = Table(
    "beds",
    metadata,
    Column("name", Text, primary_key=True),
    Column("stay", ForeignKey("stays.key")),
    Column("stay_pending", Boolean, nullable=False),  # admitted here, and the node has yet to say so
    Column("model", Text),
    Column("model_file", Text),
)

boots = Table(
    "boots",
    metadata,
    Column("node", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("began_at", Double, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("node", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("boot", Text, nullable=False),
    Column("received", JSON, nullable=False),  # [first, last] spans of seq, whether stored, discarded or set aside
    UniqueConstraint("node", "id"),
)

readings = Table(
    "readings",
    metadata,
    Column("run", ForeignKey("runs.key"), primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("stay", ForeignKey("stays.key"), nullable=False),
    Column("time", Double, nullable=False),
    Column("time_uncertain", Boolean, nullable=False),
    Column("t_s", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("channel", Text),
    Column("values", JSON, nullable=False),
    Column("withheld", Text),
    Column("model", Text),
    Column("simulated", Boolean, nullable=False),
    Index("readings_by_stay", "stay", "kind", "time"),
)

cards = Table(
    "cards",
    metadata,
    Column("id", Text, primary_key=True),
    Column("card", JSON, nullable=False),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("topic", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)

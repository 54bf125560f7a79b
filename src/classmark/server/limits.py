"""Sizes past which a request is refused. docs/server.md states them."""

BODY_BYTES = 20 << 20
BATCH_DOCUMENTS = 1_000
#: Labels for one document, or hits for one query.
RESULTS = 1_000
#: An explanation ranks a document up to 200 times, so it has limits of its own.
EXPLAINED_DOCUMENTS = 32
EXPLAINED_LABELS = 100
EXPLAINED_CHARACTERS = 1_000_000
QUERY_CHARACTERS = 100_000
FEEDBACK_ROUNDS = 10
#: Of a label or an id.
NAME_CHARACTERS = 2_000
#: Findings in a queue that an audit makes.
AUDITED_DOCUMENTS = 1_000
RESERVED_RECORDS = 100
FILE_NAME_CHARACTERS = 200
FORM_FIELDS = 1_000

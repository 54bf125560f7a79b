"""Times Annif's suggestions with the model loaded. Annif's own Python runs this file."""

import json
import sys
import time
from pathlib import Path

import annif
import annif.registry
from annif.corpus import Document, DocumentList


def main(name: str, queries: Path, answers: Path, depth: int) -> None:
    documents = [Document(text) for text in json.loads(queries.read_text())]
    with annif.create_flask_app().app_context():
        project = annif.registry.get_project(name)
        project.initialize()
        project.suggest(documents[:1])
        wall, cpu = time.perf_counter(), time.process_time()
        rankings = [
            [(project.subjects[hit.subject_id].uri, float(hit.score)) for hit in hits]
            for hits in project.suggest_corpus(DocumentList(documents)).filter(depth)
        ]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    answers.write_text(json.dumps([wall, cpu, rankings]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))

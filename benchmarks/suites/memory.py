"""Peak memory of the whole `classmark train` command."""

from collections.abc import Iterator

from benchmarks.measure import isolated
from benchmarks.options import Options
from benchmarks.report import Row, cost_cells
from benchmarks.tools.ours import Classmark


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("tib-sid"):
        for method in options.methods("knn", "nb", "rocchio"):
            tool, folder = Classmark(method), options.empty_folder(corpus.name, "memory")
            tool.warm_up(corpus, options.threads)
            training = isolated(tool.train, corpus, folder, options.threads)
            yield {"Corpus": corpus.name, "Method": method, **cost_cells(training.whole)}

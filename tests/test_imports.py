"""`lint-imports` keeps the folders in order. This covers the modules inside each."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("medmagi", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises CycleError, which names it.
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100

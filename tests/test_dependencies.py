import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import tokviz

CHECKOUT = Path(__file__).parent.parent
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SLIM = tomllib.loads((CHECKOUT / "slim/pyproject.toml").read_text(encoding="utf-8"))["project"]
PRODUCT, TOOLS = ("tokviz", "app"), ("tests", "benchmarks", "docs")


def by_name(lines):
    return {canonicalize_name(each.name): each for each in map(Requirement, lines)}


def imported_modules(names):
    """The top-level modules that these files and folders import, other than Python's and their own."""
    found = set()
    for name in names:
        for path in [*CHECKOUT.glob(f"{name}.py"), *CHECKOUT.glob(f"{name}/**/*.py")]:
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    found.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    found.add(node.module)
    return {module.partition(".")[0] for module in found} - {*sys.stdlib_module_names, *PRODUCT, *names}


@pytest.mark.parametrize(
    ("names", "extras"), [(PRODUCT, ["dask"]), (TOOLS, ["dev", "exhaustive"])], ids=["run", "dev"]
)
def test_every_imported_package_is_declared(names, extras):
    optional = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    declared = by_name(PROJECT["dependencies"] + optional)
    provided = {
        module
        for module, packages in packages_distributions().items()
        if any(canonicalize_name(package) in declared for package in packages)
    }
    missing = {
        module for module in imported_modules(names) - provided if canonicalize_name(module) not in declared
    }
    assert missing == set(), "Add their packages to pyproject.toml."


def test_requirements_txt_pins_each_dependency_within_its_range():
    declared = by_name(PROJECT["dependencies"])
    pinned = by_name((CHECKOUT / "requirements.txt").read_text().splitlines())
    assert pinned.keys() == declared.keys()
    for name, requirement in pinned.items():
        (pin,) = requirement.specifier
        assert pin.operator == "==" and pin.version in declared[name].specifier, name


def test_slim_is_the_whole_app_less_what_only_the_page_imports():
    layers = [f"tokviz/{path.stem}" for path in CHECKOUT.glob("tokviz/*") if path.name != "web"]
    only_the_pages = imported_modules(["tokviz/web"]) - imported_modules(layers)
    whole = by_name(PROJECT["dependencies"])
    assert by_name(SLIM["dependencies"]) == {name: whole[name] for name in whole.keys() - only_the_pages}
    assert SLIM["optional-dependencies"] == {"dask": PROJECT["optional-dependencies"]["dask"]}
    assert all(SLIM[key] == PROJECT[key] for key in ("requires-python", "license", "scripts"))
    assert SLIM["version"] == tokviz.__version__
    assert (CHECKOUT / "slim/LICENSE").read_bytes() == (CHECKOUT / "LICENSE").read_bytes()


def test_the_oldest_versions_that_are_tested_are_the_declared_floors():
    declared = by_name(SLIM["dependencies"])
    for name, requirement in by_name((CHECKOUT / "slim/oldest.txt").read_text().splitlines()[1:]).items():
        (pin,) = requirement.specifier
        floors = [Version(each.version) for each in declared[name].specifier if each.operator == ">="]
        assert floors == [Version(pin.version)], name

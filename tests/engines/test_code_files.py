from pathlib import Path

from parity.engines.code_files import files_of_command


def test_a_script_may_run_any_script_below_its_folder(tmp_path):
    own = {"run.sh", "engine.py", "lib/tune.py", "lib/deep/rules.lua"}
    for name in (*own, "notes.txt", ".venv/a.py", "env/site-packages/b.py", "node_modules/c.js"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = files_of_command([str(tmp_path / "run.sh")])
    assert {Path(path).relative_to(tmp_path.resolve()).as_posix() for path in found} == own

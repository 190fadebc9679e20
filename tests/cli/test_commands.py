import re
import shutil
from dataclasses import fields
from pathlib import Path

import lsa_dask
from lsa_dask.settings import flag
from tests.acceptance.support import BANKS, DEMO, LETTERS, ROOT, Written

NOT_FLAGS = ("storage_options", "inherited")
FLAGS = [flag(spec.name) for spec in fields(lsa_dask.Settings) if spec.name not in NOT_FLAGS]


def test_a_mistyped_flag_gets_the_right_one_and_its_commands_help(cli):
    status, _, err = cli("fit", BANKS, "-o", "model", "--min_df", "5")
    assert status == 2
    assert "(did you mean --min-df?). See `lsa-dask fit --help`" in err


def test_version(cli):
    assert cli("--version") == (0, f"lsa-dask {lsa_dask.__version__}\n", "")


def test_every_setting_is_in_the_help_and_the_docs(cli):
    shown, page = cli("fit", "--help").out, (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in FLAGS if not re.search(rf"^  {name}[ ,]", shown, re.MULTILINE)] == []
    assert [name for name in FLAGS if not re.search(rf"`{name}[ `]", page)] == []


def test_fit_prints_a_summary_and_logs_its_stages(cli):
    status, out, err = cli("fit", DEMO, "-o", "model", "-k", 12, "--where", "split=train")

    assert status == 0
    manifest = Written("model").manifest
    dropped = manifest["counts"]["dropped_terms"]
    for pattern in [
        r"Read .*demo\.csv",
        r"Documents +240\b",
        r"Rows dropped +60 by --where",
        rf"Terms +{manifest['counts']['terms']:,},",
        rf"{dropped['stop_words']} as stop words.* {dropped['min_df']:,} by --min-df",
        rf"converged after {manifest['convergence']['passes']} pass",
        r"Time .*parse.*solve",
        ", ".join(manifest["leading_terms"][0]),
    ]:
        assert re.search(pattern, out), pattern
    assert "solve" in err
    assert "\x1b" not in out + err


def test_notes_reach_the_summary(cli):
    assert re.search(r"Note: .*rank", cli("fit", LETTERS, "-o", "model", "--preset", "raw").out)


def test_quiet_keeps_the_result(cli):
    status, out, err = cli("fit", BANKS, "-o", "model", "-k", 2, "--quiet")
    assert (status, err) == (0, "")
    assert "Documents" in out


def test_json_is_the_manifest(cli):
    fitted = cli("fit", BANKS, "-o", "model", "-k", 2, "--json").json
    assert fitted == cli("info", "model", "--json").json == Written("model").manifest


def test_info_adds_the_settings(cli):
    summary = cli("fit", BANKS, "-o", "model", "-k", 2, "--local-weight", "binary").out
    shown = cli("info", "model").out
    assert shown.startswith(summary)
    assert re.search(r"--local-weight +binary", shown)


def test_a_dry_run_writes_nothing(cli):
    assert cli("fit", DEMO, "-o", "model", "--dry-run", "--json").json
    assert re.search(r"(?i)shards", cli("fit", DEMO, "-o", "model", "--dry-run").out)
    assert not Path("model").exists()


def test_a_flag_beats_the_file_and_the_file_beats_the_preset(cli):
    Path("job.toml").write_text('preset = "sas"\nmin-df = 3\nk = 7\nscaling = "none"\nwide = true\n')

    told = cli(
        "fit", DEMO, "-o", "model", "--config", "job.toml", "--scaling", "sigma", "--no-wide", "--json"
    )

    wanted = {"normalize": "none", "min_df": 3, "k": 7, "scaling": "sigma", "wide": False, "stem": True}
    assert {name: told.json["settings"][name] for name in wanted} == wanted
    assert min(Written("model").terms["df"].to_pylist()) == 3


def test_flags_repeat(cli):
    flags = "--keep label --keep split --where label=cooking --where label=finance --where split=test"
    assert cli("fit", DEMO, "-o", "model", "-k", 2, *flags.split()).status == 0
    rows = Written("model").documents.to_pydict()
    assert (len(rows["id"]), set(rows["label"]), set(rows["split"])) == (20, {"cooking", "finance"}, {"test"})


def test_no_stem_keeps_inflections_apart(cli):
    cli("fit", DEMO, "-o", "stems", "-k", 2)
    cli("fit", DEMO, "-o", "words", "-k", 2, "--no-stem")
    assert not {"star", "stars"} <= set(Written("stems").vocabulary)
    assert {"star", "stars"} <= set(Written("words").vocabulary)


def test_several_inputs_are_read_in_the_order_given(cli):
    assert cli("fit", LETTERS, BANKS, "-o", "model", "-k", 2, "--preset", "raw").status == 0
    assert Written("model").ids[3:5] == ["d4", "money-1"]


def test_transform_inherits_the_models_settings_but_not_its_row_filter(cli):
    cli("fit", DEMO, "-o", "model", "--config", ROOT / "jobs" / "demo.toml")

    status, out, _ = cli("transform", "model", DEMO, "-o", "all")

    assert status == 0
    assert re.search(r"Unknown words +[\d,]+ of [\d,]+ \(\d+\.\d%\)", out)
    assert Written("all").document_vectors.shape == (300, 20)
    assert {"label", "split"} <= set(Written("all").documents.column_names)


def test_transform_cannot_change_the_space(cli):
    cli("fit", BANKS, "-o", "model", "-k", 2)
    status, _, err = cli("transform", "model", BANKS, "-o", "new", "--min-df", 1)
    assert status == 2
    assert "fitted with --min-df 2" in err


def test_from_refreshes_a_model(cli):
    Path("in").mkdir()
    shutil.copy(DEMO, "in")
    cli("fit", "in", "-o", "old", "-k", 5)
    shutil.copy(BANKS, "in")
    counts = cli("fit", "in", "-o", "new", "-k", 5, "--from", "old", "--no-align", "--json").json["counts"]
    assert counts["documents"] == 309
    assert counts["reused_shards"] >= 1
    assert re.search(rf"Refreshed +from {Written('old').manifest['id']}, on new axes", cli("info", "new").out)

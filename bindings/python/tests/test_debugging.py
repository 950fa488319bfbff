import signal
import threading

import ipujit
import numpy as np
import pytest

X = np.float32([1, 2, 3])
PROGRAM = ipujit.assemble(
    """.macro TWICE
            add $m0, $m0, 1
            add $m0, $m0, 1
        .endm
        count:  TWICE

                setzi $m1, 1
        .Lloop: TWICE
                brnzdec $m1, .Lloop
                br $lr
        spin:   bri spin
        stray:  setzi $m1, 7
                ld32 $m0, $mzero, 0
        """
)


def test_the_sanitizer_gives_results_or_raises(scale):
    assert scale.sanitize(X, factor=2).tolist() == [2, 4, 6]
    lucky = PROGRAM["int count()"]
    assert lucky() == 6
    with pytest.raises(ipujit.RunError, match=r"`return` depends on a register, \$m0") as raised:
        lucky.sanitize()
    assert (raised.value.file, raised.value.line) == ("<source>", 10)


def test_a_trace_is_printed_or_shown(scale, capsys):
    assert scale.trace(X, 2.5).tolist() == [2.5, 5, 7.5]
    printed, lines = capsys.readouterr().out.splitlines(), []
    own = [line for line in printed if line.startswith("w1")]
    assert any(line.endswith("out[1] = 5.0") for line in own)
    assert scale.trace(X, 2.5, show=lines.append, contexts=[1], skip=2, limit=3)[2] == 7.5
    scale.trace(X, 2.5, show=lines.append, contexts=[])
    assert lines == own[2:5]


def test_a_trace_leads_up_to_a_fault():
    lines = []
    with pytest.raises(ipujit.RunError, match="faulted"):
        PROGRAM["void stray()"].trace(show=lines.append)
    assert lines[0].endswith("$m1 = 7")


def test_what_show_raises_ends_a_trace():
    with pytest.raises(ZeroDivisionError):
        PROGRAM["void spin()"].with_options(budget=2**60).trace(show=lambda line: 1 / 0)


def test_a_profile_counts_lines(tmp_path):
    profile = PROGRAM["int count(int x)"].profile(1)
    assert (profile.outputs, profile.cycles) == (7, 6 * 10)
    assert ipujit.Line("<source>", 2, 3, 18, False) in profile.lines
    assert ipujit.Line("<source>", 8, 4, 24, True) in profile.lines
    assert "brnzdec $m1, .Lloop" in str(profile)
    profile.save_html(tmp_path / "page.html")
    assert "brnzdec" in (tmp_path / "page.html").read_text()
    with pytest.raises(FileNotFoundError):
        profile.save_html(tmp_path / "absent/page.html")


@pytest.mark.parametrize("tool", ["sanitize", "trace", "profile"])
def test_a_tool_keeps_to_its_budget_and_hears_ctrl_c(tool):
    def spin(budget):
        options = {"skip": 2**60} if tool == "trace" else {}
        getattr(PROGRAM["void spin()"].with_options(budget=budget), tool)(**options)

    with pytest.raises(ipujit.RunError, match="after 100 instructions"):
        spin(100)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        spin(2**60)


@pytest.mark.parametrize(
    ("place", "counts"),
    [("<source>:3", [1, 3, 5]), ("<source>:5", [0]), ("<source>:8", [2, 4]), (".Lloop", [2, 4])],
)
def test_breakpoints_go_at_lines_and_local_labels(place, counts):
    tile, seen = ipujit.Tile(PROGRAM), []
    tile.add_breakpoint(place)
    tile.call("count", m0=0)
    while tile.run().reason == "breakpoint":
        seen.append(tile.register("m0"))
        assert tile.explain().startswith("note: worker 0 reached a breakpoint")
    assert seen == counts
    assert [tile.remove_breakpoint(place) for _ in range(2)] == [True, False]
    tile.call("count")
    assert tile.run().reason == "exit"


def test_a_file_is_named_by_the_end_of_its_path(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "f.S").write_text(f"{name}: nop\n.Lend: br $lr")
    program = ipujit.load(tmp_path)
    tile = ipujit.Tile(program)
    with pytest.raises(ipujit.EntryError, match=r"could be .*a/f.S or .*b/f.S"):
        tile.add_breakpoint("f.S:2")
    for place, expected in [("b/f.S:2", ["exit", "breakpoint"]), (".Lend", ["breakpoint"] * 2)]:
        tile.add_breakpoint(place)
        assert [tile.call(name) or tile.run().reason for name in "ab"] == expected


def test_a_step_is_no_error():
    tile = ipujit.Tile(PROGRAM)
    tile.call("stray", 2)
    tile.step()
    assert tile.explain().startswith("note: after a step, worker 2 runs this next")
    assert "<source>:13" in tile.explain()
    tile.run(budget=0)
    assert tile.explain().startswith("error: the budget ran out")
    tile.step()
    assert tile.explain().startswith("error: worker 2 faulted")


def test_registers_hold_floats_and_halves():
    tile = ipujit.Tile(PROGRAM)
    tile.call("count", 1, a0=1.5, a1=np.float16([1, -2]), m0=np.int16(-1))
    assert (tile.register("a0", 1), tile.register("m0", 1)) == (0x3FC00000, 2**32 - 1)
    assert tile.register("a0", 1, dtype=np.float32) == 1.5
    assert tile.register("m0", 1, dtype=np.int32) == -1
    assert tile.register("$a0:1", 1, dtype=np.float16).tolist() == [0, 1.9375, 1, -2]
    tile.set_register("a4:7", np.float32([1, 2, 3, 4]))
    assert tile.register("a6:7") == 0x40800000_40400000
    tile.set_register("m2:3", -2)
    assert (tile.register("m2"), tile.register("m3")) == (2**32 - 2, 2**32 - 1)
    tile.weights = [0x3C00] * 64
    assert tile.register("cwei3", dtype="f2").tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda tile: tile.add_breakpoint("<source>:6"), "the next is on line 7"),
        (lambda tile: tile.add_breakpoint("<source>:99"), "no instruction at <source>:99$"),
        (lambda tile: tile.add_breakpoint("other.S:1"), "has no source `other.S`"),
        (lambda tile: tile.add_breakpoint(".Lnone"), "no label `.Lnone`"),
        (lambda tile: tile.register("a1:2"), "not a pair or a quad"),
        (lambda tile: tile.register("cwei0:1"), "not a pair or a quad"),
        (lambda tile: tile.register("a0", dtype=float), "a float64 does not fit the 32 bits"),
        (lambda tile: tile.set_register("a0", 1e39), "does not fit"),
        (lambda tile: tile.set_register("a0", np.float16(1)), "a value of 16 bits does not fit"),
        (lambda tile: tile.set_register("a0", "1"), "expected NumPy's own"),
        (lambda tile: PROGRAM["void count()"].trace(contexts=[7]), "there is no context 7"),
        (lambda tile: PROGRAM["void count(int x)"].profile(), "`x` needs a number"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ipujit.Error, match=words):
        call(ipujit.Tile(PROGRAM))

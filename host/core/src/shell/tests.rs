//! Tests of the parser.

use super::parse::{commands, parse};
use super::syntax::{BinaryOp, StageKind, each_stage};

fn read(script: &str) -> String {
    commands(script).iter().map(|it| it.words.join(",")).collect::<Vec<_>>().join(" ")
}

#[test]
fn commands_come_in_order_without_their_quotes() {
    let table = [
        ("cd x && A=1 git push; echo \"git push\" | wc", "cd,x git,push echo,git push wc"),
        (r#"a b\ c "d\"\e\\" 'f\' g\\h \$i "$j"k"#, r#"a,b c,d"\e\,f\,g\h,$i,$jk"#),
        ("a $'b\\tc' '' d\\\ne é \\\n f", "a,b\tc,,de,é,f"),
        ("a > f b\nA=1\n\\c", "a,b c"),
        ("a | b | c\nd >f", "a b c d"),
        ("x=$(a `b`) c <(d) \"${y:-$(e)}\"", "b a,`b` d e c,<(d),${y:-$(e)}"),
        ("export A=\"$(a 'b c')\"", "a,b c export,A=$(a 'b c')"),
        ("if a; then b; else c; fi; for x in $(d); do ! e; done", "a b c d e"),
        ("f() { a; }; case x in y) (b) ;; esac; [[ -n $(c) ]]", "a b c [[,$(c)"),
        ("cat <<E\nno\n$(a)\nE\ncat <<'E'\n$(no)\nE\n# no", "a cat cat"),
        ("a \"$(b <<'E'\n1) it's\nE\n)\" && c", "b a,$(b <<'E'\n1) it's\nE\n) c"),
        ("bash -o pipefail -lc 'a; sh -c b'", "bash,-o,pipefail,-lc,a; sh -c b a sh,-c,b b"),
        ("sh -c \"a $(b)\"; bash x -c y", "b sh,-c,a $(b) a,${_} bash,x,-c,y"),
        ("echo 'open", ""),
    ];
    let wrong = table.iter().filter(|(script, expected)| read(script) != *expected);
    let wrong: Vec<_> = wrong.map(|(script, _)| (script, read(script))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_simple_command_knows_its_own_bytes() {
    let table = [
        ("A=1 a b >f 2>&1 # c\n! é | c && [[ a ]] >f ;d", "A=1 a b >f 2>&1·é·c·[[ a ]] >f·d"),
        (">f a\n2>&1 b <g\nc <<E x | d\n$(e f)\nE\n", ">f a·2>&1 b <g·e f·c <<E x·d"),
        ("a \"$(b \"c\" | d)\" `e f`", "b \"c\"·d·e f·a \"$(b \"c\" | d)\" `e f`"),
        ("if a; then b 'c'\nfi; d \\\n e \\\n && (f &>g)", "a·b 'c'·d \\\n e·f &>g"),
    ];
    let spans = |source: &str| {
        let (script, mut texts) = (parse(source).unwrap(), Vec::new());
        each_stage(&script, &mut |stage| {
            if matches!(stage.kind, StageKind::Simple(_)) {
                texts.push(source.get(stage.span.clone()).unwrap_or("?"));
            }
        });
        texts.join("·")
    };
    assert_eq!(table.map(|(source, _)| spans(source)), table.map(|(_, expected)| expected));
}

#[test]
fn a_script_shows_where_each_status_goes() {
    let script = parse("a && ! b | c || d; e &").unwrap();
    let shape = script[0].pipelines.iter().map(|it| (it.stages.len(), it.is_negated, it.then));
    assert_eq!(
        shape.collect::<Vec<_>>(),
        [(1, false, Some(BinaryOp::And)), (2, true, Some(BinaryOp::Or)), (1, false, None)]
    );
    assert_eq!([script[0].is_background, script[1].is_background], [false, true]);
}

#[test]
fn deep_nesting_neither_overflows_nor_multiplies() {
    let pairs = [
        ("(", ")"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("${a:-", "}"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("{ ", "; }"),
        ("a && ", ""),
        ("a | ", ""),
        ("case a in a) ", "\nesac"),
        ("sh -c \"$(", ")\""),
        ("cat <<E\n$(", ")\nE\n"),
    ];
    for (open, close) in pairs {
        for depth in [12, 3000] {
            let script = format!("{}a{}", open.repeat(depth), close.repeat(depth));
            assert!(commands(&script).len() <= 3 * depth + 1, "{open}");
        }
    }
}

use expect_test::expect;
use hwc_runtime::profile::{
    ColumnError, Definition, DefinitionError, EvalError, Formula, Metric, Profile, Status, Value,
};
use proptest::prelude::*;

use crate::build::*;
use crate::seeded;

fn eval(text: &str) -> Result<f64, EvalError> {
    text.parse::<Formula>().unwrap().eval_with(&[2.0, 6.0, f64::NAN], &[8.0])
}

#[test]
fn arithmetic_has_the_usual_rules() {
    for (text, expected) in [
        ("$1 / $0", 3.0),
        ("100 * $0 / @0", 25.0),
        ("1 + 2 * 3", 7.0),
        ("8 - 4 - 2", 2.0),
        ("8 / 4 / 2", 1.0),
        ("2 ^ 3 ^ 2", 512.0),
        ("-2 ^ 2", -4.0),
        ("2 ^ -1", 0.5),
        ("(1 + 2) * -3", -9.0),
        ("1e3 + 2.5E-1 + .5 + 1_000", 2000.75),
        ("min(3, $0, 5) + MAX(1, $1,)", 8.0),
        ("sum(1, 2, 3) * avg(1, 2, 6)", 18.0),
        (" sqrt (abs(-16))\t+ log(1)\r\n", 4.0),
    ] {
        assert_eq!(eval(text), Ok(expected), "{text}");
    }
    assert_eq!(eval("log(10)"), Ok(std::f64::consts::LN_10));
}

#[test]
fn what_has_no_value_is_an_error() {
    assert_eq!(eval("1 / ($0 - 2)"), Err(EvalError::ZeroDivisor));
    assert_eq!(eval("0 * $2"), Err(EvalError::Missing));
    for text in ["min(1, sqrt(-1))", "log(0)", "1 / 10 ^ 999", "0 ^ -1"] {
        assert_eq!(eval(text), Err(EvalError::NotFinite), "{text}");
    }
    assert_eq!(eval("$3").unwrap_err().to_string(), "$3 is out of range: the range is $0 to $2");
    assert_eq!(eval("@1").unwrap_err().to_string(), "@1 is out of range: the range is @0 to @0");
}

#[test]
fn a_syntax_error_points_at_its_column() {
    let texts = [
        "",
        "1 +",
        "(1",
        "1 2",
        "é + * 2",
        "$x",
        "foo(1)",
        "abs(1, 2)",
        "min()",
        "1.2.3",
        "{a",
        "2 ** 3",
    ];
    let error = |text: &str| format!("{text:10} {}\n", text.parse::<Formula>().unwrap_err());
    expect![[r#"
                   expected a number, a metric or `(` but the formula ends at column 1
        1 +        expected a number, a metric or `(` but the formula ends at column 4
        (1         expected an operator or `)` but the formula ends at column 3
        1 2        expected an operator but found '2' at column 3
        é + * 2    expected a number, a metric or `(` but found '*' at column 5
        $x         expected a metric's number but found 'x' at column 2
        foo(1)     `foo` is not a function (min, max, sum, avg, abs, sqrt, log) at column 1
        abs(1, 2)  `abs` takes one argument but gets another at column 8
        min()      expected a number, a metric or `(` but found ')' at column 5
        1.2.3      `1.2.3` is malformed or too large a number at column 1
        {a         expected `}` but the formula ends at column 3
        2 ** 3     expected a number, a metric or `(` but found '*' at column 4
    "#]]
    .assert_eq(&texts.map(error).concat());
}

#[test]
fn nesting_and_length_have_limits() {
    let nested = |levels| format!("{}1{}", "(".repeat(levels), ")".repeat(levels));
    assert_eq!(eval(&nested(64)), Ok(1.0));
    for text in [nested(65), nested(100_000), "-".repeat(100_000), "2^".repeat(100_000)] {
        assert!(text.parse::<Formula>().unwrap_err().to_string().contains("limit of 64 levels"));
    }
    assert_eq!(eval(&["1"; 2048].join("+")), Ok(2048.0));
    let long = ["1"; 2049].join("+").parse::<Formula>().unwrap_err();
    assert!(long.to_string().contains("limit of 4096 characters"));
}

#[test]
fn a_list_keeps_its_good_entries() {
    let list = Definition::parse_list(" a b = $0 ;; oops; =1; c={x=1}/2;\r\nd=1+;");
    let [a, oops, nameless, c, d] = &list[..] else { panic!("{list:?}") };
    assert_eq!(*a, Definition::new("a b", "$0"));
    assert_eq!(*oops, Err(DefinitionError::NoName("oops".into())));
    assert_eq!(*nameless, Err(DefinitionError::BadName(String::new())));
    assert_eq!(c.as_ref().unwrap().formula().to_string(), "{x=1}/2");
    assert!(matches!(d, Err(DefinitionError::Syntax { error, .. }) if error.column() == 3));
}

fn sample(formulas: &str) -> Profile {
    let inner = scope("inner", &[10, 20])
        .counting(CYC, 100)
        .with(INS, Status::Scaled, 400)
        .counting("cache-misses", 0)
        .counting("sde:::A::b", 6);
    let outer = scope("outer", &[120]).set("PAPI_L2_TCM", Metric::unavailable("no such event"));
    with_formulas(profile([outer.over([inner])]), formulas)
}

#[test]
fn names_and_numbers_resolve_in_a_profile() {
    let order = ["WALL_TIME", "PAPI_L2_TCM", CYC, INS, "cache-misses", "sde:::A::b"];
    assert_eq!(sample("").metric_names(), order);
    for (formula, number, status) in [
        ("papi_tot_cyc / Papi_Tot_Ins", 0.25, Status::Scaled),
        ("$2 / CALLS", 50.0, Status::Measured),
        ("$0 / @0", 0.25, Status::Measured),
        ("PAPI_TOT_CYC / @papi_tot_cyc + @calls", 4.0, Status::Measured),
        ("{Cache-Misses} + \"cache-misses\" + sde:::A::b", 6.0, Status::Measured),
        ("1 / ipc", 0.25, Status::Scaled),
    ] {
        let profile = sample(&format!("x={formula}"));
        let found = profile.category("inner").unwrap().value("x");
        assert_eq!(found, Some(Value { number, status }), "{formula}");
    }
}

#[test]
fn a_formula_can_use_an_earlier_one_and_replace_a_built_in_one() {
    let profile = sample("a=calls; b=a*10; IPC=7; a=calls+1");
    let inner = profile.category("inner").unwrap();
    assert_eq!(["a", "b", "IPC"].map(|name| inner.derived[name]), [3.0, 30.0, 7.0]);
}

#[test]
fn a_row_without_a_term_has_no_value() {
    assert_eq!(sample("x=0*PAPI_TOT_CYC").category("outer").unwrap().value("x"), None);
}

#[test]
fn each_formula_without_a_value_gets_one_note() {
    let mut profile = sample("a=cache-misses; b=$6; c=PAPI_L2_TCM; d=1/{cache-misses}; e=e");
    let once = profile.clone();
    profile.finish();
    assert_eq!(profile, once);
    assert!(matches!(profile.formula_errors()[1].1, ColumnError::Index(_)));
    expect![[r#"
        The formula for a has no value: no scope recorded `cache` (write {cache-misses}, in braces); the metrics are WALL_TIME, PAPI_L2_TCM, PAPI_TOT_CYC, PAPI_TOT_INS, cache-misses, sde:::A::b.
        The formula for b has no value: $6 is out of range: the range is $0 to $5.
        The formula for c has no value: `PAPI_L2_TCM` is unavailable.
        The formula for e has no value: no scope recorded `e`; the metrics are WALL_TIME, PAPI_L2_TCM, PAPI_TOT_CYC, PAPI_TOT_INS, cache-misses, sde:::A::b.
        The formula for d has no value: in every scope a term is missing, a divisor is zero or the result is not finite."#]].assert_eq(&profile.notes.join("\n"));
}

/// A formula's text and value, with only the parentheses that precedence asks for.
#[derive(Clone, Debug)]
struct Expression {
    text: String,
    precedence: u8,
    value: Option<f64>,
}

fn combine(sign: char, a: Expression, b: Expression) -> Expression {
    let (precedence, apply): (u8, fn(f64, f64) -> f64) = match sign {
        '+' => (1, |a, b| a + b),
        '-' => (1, |a, b| a - b),
        '*' => (2, |a, b| a * b),
        '/' => (2, |a, b| a / b),
        _ => (3, f64::powf),
    };
    let side = |side: &Expression, groups_here: bool| {
        let bare = side.precedence > precedence || (side.precedence == precedence && groups_here);
        if bare { side.text.clone() } else { format!("({})", side.text) }
    };
    let text = format!("{} {sign}{}", side(&a, sign != '^'), side(&b, sign == '^'));
    let value = a.value.zip(b.value).map(|(a, b)| apply(a, b)).filter(|value| value.is_finite());
    Expression { text, precedence, value }
}

fn expressions() -> impl Strategy<Value = Expression> {
    let atom = |text, value| Expression { text, precedence: 4, value: Some(value) };
    let atoms = prop_oneof![
        (0..9_u8).prop_map(move |n| atom(n.to_string(), n.into())),
        Just(atom("$1".into(), 6.0)),
        Just(atom("@0".into(), 8.0)),
    ];
    atoms.prop_recursive(5, 24, 2, |inner| {
        let signs = prop::sample::select(&['+', '-', '*', '/', '^'][..]);
        (signs, inner.clone(), inner).prop_map(|(sign, a, b)| combine(sign, a, b))
    })
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_printed_expression_has_its_value(expression in expressions()) {
        prop_assert_eq!(eval(&expression.text).ok(), expression.value);
    }

    #[test]
    fn any_text_parses_or_points_inside_itself(text in "[-+*/^()$@{}\"0-9a-c,. é]{0,24}") {
        match text.parse::<Formula>() {
            Ok(formula) => prop_assert_eq!(formula.to_string().parse(), Ok(formula)),
            Err(error) => prop_assert!((1..=text.chars().count() + 1).contains(&error.column())),
        }
    }
}

//! Chooses the type of a `flops` or `bytes` expression that has none of its own.

use syn::{BinOp, Block, Expr, ExprLit, Lit, Stmt};

/// Whether the expression's value is made of unsuffixed integer literals alone.
///
/// The compiler would take it for an `i32`, which `5_000_000_000` and `1 << 40` overflow. Only
/// such an expression may be given a wider type: a variable's type is the user's code's to infer.
pub fn is_untyped_integer(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.suffix().is_empty(),
        Expr::Group(group) => is_untyped_integer(&group.expr),
        Expr::Paren(paren) => is_untyped_integer(&paren.expr),
        Expr::Unary(unary) => is_untyped_integer(&unary.expr),
        Expr::Binary(binary) => match binary.op {
            BinOp::Shl(_) | BinOp::Shr(_) => is_untyped_integer(&binary.left),
            BinOp::Add(_)
            | BinOp::Sub(_)
            | BinOp::Mul(_)
            | BinOp::Div(_)
            | BinOp::Rem(_)
            | BinOp::BitAnd(_)
            | BinOp::BitOr(_)
            | BinOp::BitXor(_) => {
                is_untyped_integer(&binary.left) && is_untyped_integer(&binary.right)
            }
            _ => false,
        },
        Expr::Block(block) => block.label.is_none() && ends_untyped(&block.block),
        Expr::If(choice) => {
            let otherwise = choice.else_branch.as_ref();
            ends_untyped(&choice.then_branch)
                && otherwise.is_some_and(|(_, otherwise)| is_untyped_integer(otherwise))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| is_untyped_integer(&arm.body)),
        _ => false,
    }
}

fn ends_untyped(block: &Block) -> bool {
    matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if is_untyped_integer(tail))
}

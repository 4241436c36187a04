//! Programs whose calls come in no fixed order, written once for any way of timing a function.

/// Defines a module of the programs, with `$scope!("name")` at the top of each function. Each
/// program gives the number of scopes that it ran.
macro_rules! shapes {
    ($module:ident, $scope:ident) => {
        #[allow(dead_code, unused_imports, reason = "not every way of timing is tried on every shape")]
        pub mod $module {
            use std::hint::black_box;

            use super::*;

            /// Calls four functions as the bytes say.
            pub fn no_order(bytes: &[u8]) -> u32 {
                let leaves: [fn(); 4] = $crate::shapes::leaves!($scope, [] ["a" "b" "c" "d"]);
                bytes.iter().for_each(|&byte| leaves[usize::from(byte) % 4]());
                bytes.len() as u32
            }

            #[inline(never)]
            pub fn fibonacci(n: u32) -> u32 {
                $scope!("fibonacci");
                if n < 2 { 1 } else { 1 + fibonacci(black_box(n - 1)) + fibonacci(n - 2) }
            }

            /// Parses the text of [`document`]($crate::shapes::document) by recursive descent.
            pub fn parse(mut text: &[u8]) -> u32 {
                let mut scopes = 0;
                while !text.is_empty() {
                    scopes += value(&mut text);
                }
                scopes
            }

            #[inline(never)]
            fn value(text: &mut &[u8]) -> u32 {
                $scope!("value");
                1 + match text[0] {
                    b'[' => list(text),
                    b'{' => map(text),
                    b'"' => string(text),
                    _ => number(text),
                }
            }

            #[inline(never)]
            fn list(text: &mut &[u8]) -> u32 {
                $scope!("list");
                let mut scopes = 1;
                while text.split_off_first() != Some(&b']') {
                    scopes += value(text);
                }
                scopes
            }

            #[inline(never)]
            fn map(text: &mut &[u8]) -> u32 {
                $scope!("map");
                let mut scopes = 1;
                while text.split_off_first() != Some(&b'}') {
                    scopes += string(text) + value(text);
                }
                scopes
            }

            #[inline(never)]
            fn string(text: &mut &[u8]) -> u32 {
                $scope!("string");
                text.split_off_first();
                while text.split_off_first() != Some(&b'"') {}
                1
            }

            #[inline(never)]
            fn number(text: &mut &[u8]) -> u32 {
                $scope!("number");
                while text.split_off_first() != Some(&b'.') {}
                1
            }
        }
    };
}

/// An array of empty functions, one for each name.
macro_rules! leaves {
    ($scope:ident, $prefix:tt [$($name:literal)*]) => {
        [$($crate::shapes::leaves!(@one $scope, $prefix $name)),*]
    };
    (@one $scope:ident, [$($prefix:literal)?] $name:literal) => {{
        #[inline(never)]
        fn leaf() {
            $scope!(concat!($($prefix,)? $name));
            std::hint::black_box(concat!($($prefix,)? $name).as_ptr());
        }
        leaf as fn()
    }};
}

/// 200 such functions, in rows of ten.
macro_rules! many_leaves {
    ($scope:ident) => {
        $crate::shapes::many_leaves!($scope, "a" "b" "c" "d" "e" "f" "g" "h" "i" "j" "k" "l" "m" "n" "o" "p" "q" "r" "s" "t")
    };
    ($scope:ident, $($row:literal)*) => {
        [$($crate::shapes::leaves!($scope, [$row] ["0" "1" "2" "3" "4" "5" "6" "7" "8" "9"])),*]
    };
}

macro_rules! no_scope {
    ($name:expr) => {};
}

pub(crate) use {leaves, many_leaves, no_scope, shapes};

shapes!(bare, no_scope);

/// Gives pieces of a megabyte of random bytes in turn, which is too much for a branch predictor to
/// learn.
pub fn random_bytes() -> impl FnMut() -> &'static [u8] {
    let mut bytes = vec![0; 1 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let mut pieces = bytes.leak().chunks(256).cycle();
    move || pieces.next().unwrap_or_default()
}

/// Gives 256 different documents in turn, of nested lists, maps, strings and numbers.
pub fn documents() -> impl FnMut() -> &'static [u8] {
    let mut random = fastrand::Rng::with_seed(1);
    let mut make = || {
        let mut text = Vec::new();
        while text.len() < 4096 {
            document(&mut text, &mut random, 0);
        }
        &*text.leak()
    };
    let mut all = (0..256).map(|_| make()).collect::<Vec<_>>().into_iter().cycle();
    move || all.next().unwrap_or_default()
}

/// Appends one value. A number ends in a point, and a map's keys have no colon.
pub fn document(text: &mut Vec<u8>, random: &mut fastrand::Rng, depth: u32) {
    let word = |text: &mut Vec<u8>, random: &mut fastrand::Rng, ends: [u8; 2]| {
        text.push(ends[0]);
        text.extend((0..random.usize(1..8)).map(|_| random.u8(b'0'..=b'9')));
        text.push(ends[1]);
    };
    match random.u8(..if depth < 5 { 6 } else { 4 }) {
        0 | 1 => word(text, random, *b"1."),
        2 | 3 => word(text, random, *b"\"\""),
        kind => {
            let [open, close] = if kind == 4 { *b"[]" } else { *b"{}" };
            for item in 0..random.usize(1..5) {
                text.push(if item == 0 { open } else { b',' });
                if open == b'{' {
                    word(text, random, *b"\"\"");
                }
                document(text, random, depth + 1);
            }
            text.push(close);
        }
    }
}

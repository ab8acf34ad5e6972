//! The functions of floats that the math dialect lacks.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};

use shardwright_ir::OpKind;

/// A function of one operand ignores the second.
pub(super) fn formula(kind: OpKind) -> Option<fn(f64, f64) -> f64> {
    use OpKind::*;
    Some(match kind {
        StablehloSign => |x, _| if x == 0.0 { x } else { x.signum() },
        ChloBesselI1e => |x, _| scaled_bessel(x.abs()).copysign(x),
        ChloCosh => |x, _| half_exp(x) + half_exp(-x),
        ChloSinh => |x, _| if x.abs() < 1.0 { libm::sinh(x) } else { half_exp(x) - half_exp(-x) },
        ChloDigamma => |x, _| digamma(x),
        ChloErfInv => |x, _| inverse_erf(x.abs()).copysign(x),
        ChloLgamma => |x, _| libm::lgamma(x),
        ChloPolygamma => |n, x| match n {
            0.0 => digamma(x),
            _ if n < 0.0 || n.fract() != 0.0 => f64::NAN,
            _ => -(-1f64).powf(n) * libm::tgamma(n + 1.0) * zeta(n + 1.0, x),
        },
        ChloZeta => zeta,
        _ => return None,
    })
}

/// `exp(x) / 2` as CHLO expands it for `f32`, with the rounding of its exponent.
fn half_exp(x: f64) -> f64 {
    libm::exp((x as f32 - std::f32::consts::LN_2).into())
}

/// The Bernoulli numbers B2, B4 and so on, for the asymptotic series.
const BERNOULLI: [f64; 6] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0];
/// How many terms are summed before a series takes over.
const HEAD: u8 = 20;

fn digamma(x: f64) -> f64 {
    if x <= 0.0 {
        return if x.fract() == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / libm::tan(PI * x.fract())
        };
    }
    let head: f64 = (0..HEAD).map(|k| 1.0 / (x + f64::from(k))).sum();
    let far = x + f64::from(HEAD);
    let tail: f64 =
        BERNOULLI.iter().zip(1..).map(|(b, k)| b / f64::from(2 * k) / far.powi(2 * k)).sum();
    libm::log(far) - 0.5 / far - tail - head
}

/// Hurwitz's, by the formula of Euler and Maclaurin.
fn zeta(s: f64, q: f64) -> f64 {
    if s <= 1.0 {
        return if s == 1.0 { f64::INFINITY } else { f64::NAN };
    }
    let count = u32::from(HEAD) + (-q).clamp(0.0, 1e4) as u32;
    let (head, far) =
        ((0..count).map(|k| (q + f64::from(k)).powf(-s)).sum::<f64>(), q + f64::from(count));
    let mut sum = head + far.powf(1.0 - s) / (s - 1.0) + 0.5 * far.powf(-s);
    let mut factor = s / 2.0 * far.powf(-s - 1.0);
    for (b, k) in BERNOULLI.iter().zip((2..).step_by(2).map(f64::from)) {
        sum += b * factor;
        factor *= (s + k - 1.0) * (s + k) / ((k + 1.0) * (k + 2.0) * far * far);
    }
    sum
}

/// Newton's method from below the root, for `y` from 0 up.
fn inverse_erf(y: f64) -> f64 {
    if y >= 1.0 {
        return if y == 1.0 { f64::INFINITY } else { f64::NAN };
    }
    let mut x = y / FRAC_2_SQRT_PI;
    for _ in 0..64 {
        let miss = if y < 0.5 { y - libm::erf(x) } else { libm::erfc(x) - (1.0 - y) };
        let step = miss / (FRAC_2_SQRT_PI * libm::exp(-x * x));
        x += step;
        if step.abs() <= 1e-9 * x {
            break;
        }
    }
    x
}

/// `exp(-x) * I1(x)` for `x` from 0 up: its power series, or far out its asymptotic one.
fn scaled_bessel(x: f64) -> f64 {
    let series = |count: u8, ratio: &dyn Fn(f64) -> f64| {
        (1..count).rev().fold(1.0, |rest, k| 1.0 + ratio(k.into()) * rest)
    };
    if x < 30.0 {
        return libm::exp(-x) * x / 2.0 * series(80, &|k| x * x / (4.0 * k * (k + 1.0)));
    }
    series(HEAD, &|k| ((2.0 * k - 1.0).powi(2) - 4.0) / (8.0 * k * x)) / (TAU * x).sqrt()
}

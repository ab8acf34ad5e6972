//! The machines that have a name. `docs/machines.md` says where each figure comes from.

use super::{Link, Machine, Torus};

/// The share of a data sheet's rate that is taken where no measurement is at hand.
const REACHED: f64 = 0.8;
const GIB_PER_GB: f64 = 1e9 / (1 << 30) as f64;

impl Machine {
    /// The names of the built-in machines.
    pub const NAMES: [&str; 8] =
        ["a100", "h100", "b200", "tpu-v4", "tpu-v5p", "tpu-v5e", "tpu-v6e", "cpu"];

    /// The machine with one of the [names](Machine::NAMES).
    pub fn built_in(name: &str) -> Option<Machine> {
        let (cubes, squares) =
            (Torus { dimensions: 3, ring: 4 }, Torus { dimensions: 2, ring: 16 });
        let machine = match name {
            "a100" => gpu((271.0, 80.0, 2039.0), 8.0, switch(Some(8), 215.0, 0.94), 25.0),
            "h100" => {
                let node = Link { reduce_gb_per_s: Some(480.0), ..switch(Some(8), 360.0, 0.7) };
                gpu((795.0, 80.0, 3350.0), 5.8, node, 50.0)
            }
            "b200" => gpu((1745.0, 180.0, 7700.0), 11.0, switch(Some(8), 720.0, 1.0), 50.0),
            "tpu-v4" => tpu((275.0, 32.0, 1200.0), (cubes, 4096, 45.0), 4.0),
            "tpu-v5p" => tpu((459.0, 96.0, 2800.0), (cubes, 8960, 90.0), 4.0),
            "tpu-v5e" => tpu((197.0, 16.0, 810.0), (squares, 256, 45.0), 8.0),
            "tpu-v6e" => tpu((920.0, 32.0, 1600.0), (squares, 256, 90.0), 8.0),
            "cpu" => Machine {
                name: String::new(),
                tflops: 0.1,
                memory_gib: 16.0,
                memory_gb_per_s: 10.0,
                kernel_us: 0.0,
                collective_us: 1.0,
                overlaps: false,
                links: vec![switch(None, 5.0, 1.0)],
            },
            _ => return None,
        };
        Some(Machine { name: name.to_owned(), ..machine })
    }
}

fn switch(devices: Option<u32>, gb_per_s: f64, hop_us: f64) -> Link {
    Link { devices, gb_per_s, reduce_gb_per_s: None, hop_us, torus: None }
}

/// From the best measured TFLOP/s, the GiB, and the data sheet's GB/s of memory.
fn gpu(device: (f64, f64, f64), collective_us: f64, node: Link, network_gb_per_s: f64) -> Machine {
    Machine {
        name: String::new(),
        tflops: device.0,
        memory_gib: device.1,
        memory_gb_per_s: REACHED * device.2,
        kernel_us: 3.0,
        collective_us,
        overlaps: true,
        links: vec![node, switch(None, network_gb_per_s, 4.8)],
    }
}

/// From the data sheet's TFLOP/s, GB and GB/s of memory, and a pod's shape, devices and GB/s. The devices of
/// a host share its link to other pods.
fn tpu(device: (f64, f64, f64), (torus, pod, gb_per_s): (Torus, u32, f64), host: f64) -> Machine {
    let pod = Link { torus: Some(torus), ..switch(Some(pod), gb_per_s, 1.0) };
    Machine {
        name: String::new(),
        tflops: REACHED * device.0,
        memory_gib: GIB_PER_GB * device.1,
        memory_gb_per_s: REACHED * device.2,
        kernel_us: 1.0,
        collective_us: 1.0,
        overlaps: true,
        links: vec![pod, switch(None, 25.0 / host, 10.0)],
    }
}

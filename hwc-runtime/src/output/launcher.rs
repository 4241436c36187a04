//! The rank, size and job that a parallel launcher leaves in the environment.

use std::iter;

use super::procfs::Process;

/// A process's place in a parallel job.
#[derive(Debug, PartialEq)]
pub(super) struct Launch {
    pub rank: u32,
    pub ranks: Option<u32>,
    /// Empty if neither the launcher nor a scheduler names the job.
    pub job: String,
}

struct Launcher {
    rank: &'static str,
    size: Option<&'static str>,
    job: &'static [&'static str],
}

/// Slurm is last: a launcher started inside a Slurm job passes on a `SLURM_PROCID` that is not
/// the rank.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: Some("OMPI_COMM_WORLD_SIZE"),
        job: &["PMIX_NAMESPACE"],
    },
    Launcher { rank: "PMI_RANK", size: Some("PMI_SIZE"), job: &[PMI_JOB] },
    Launcher { rank: "PMIX_RANK", size: None, job: &["PMIX_NAMESPACE"] },
    Launcher {
        rank: "MV2_COMM_WORLD_RANK",
        size: Some("MV2_COMM_WORLD_SIZE"),
        job: &["MPIRUN_ID"],
    },
    Launcher { rank: "PALS_RANKID", size: None, job: &["PALS_APID"] },
    Launcher { rank: "ALPS_APP_PE", size: None, job: &["ALPS_APP_ID"] },
    Launcher { rank: "FLUX_TASK_RANK", size: Some("FLUX_JOB_SIZE"), job: &["FLUX_JOB_ID"] },
    Launcher { rank: "SLURM_PROCID", size: Some("SLURM_NTASKS"), job: &["SLURM_STEP_ID"] },
];

const PMI_JOB: &str = "PMI_JOBID";

/// The batch job, which tells launches apart where the launcher does not.
const SCHEDULER_JOBS: [&str; 3] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];

impl Launch {
    pub fn detect() -> Option<Self> {
        Self::read(|name| std::env::var(name).ok().or_else(|| (name == PMI_JOB).then(hydra_job)?))
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.trim().parse::<u32>().ok();
        let found = || LAUNCHERS.iter().filter_map(|it| Some((it, number(it.rank)?)));
        let (launcher, rank) = found().next()?;
        // `srun --mpi=pmix` gives the rank twice, and the size only in Slurm's own variable.
        let ranks = launcher.size.or_else(|| {
            let by_srun = variable("SLURM_STEP_NUM_TASKS").is_some()
                && variable("PMIX_NAMESPACE").is_some_and(|name| name.starts_with("slurm."));
            by_srun.then_some("SLURM_STEP_NUM_TASKS")
        });
        let names = SCHEDULER_JOBS.iter().chain(launcher.job);
        Some(Self {
            rank,
            ranks: ranks.and_then(number).filter(|&ranks| ranks > rank),
            job: names.filter_map(|name| variable(name)).collect::<Vec<_>>().join("."),
        })
    }
}

/// MPICH's launcher sets no variable for the job, but gives its proxy on each host the address at
/// which it listens.
fn hydra_job() -> Option<String> {
    iter::successors(Process::own(), Process::parent)
        .find_map(|ancestor| ancestor.option_of("hydra_pmi_proxy", "--control-port"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(environment: &str) -> Option<(u32, Option<u32>, String)> {
        let variable = |name: &str| {
            let mut pairs = environment.split(',').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        Launch::read(variable).map(|launch| (launch.rank, launch.ranks, launch.job))
    }

    #[test]
    fn each_launcher_gives_its_rank_size_and_job() {
        for (environment, ranks, job) in [
            ("OMPI_COMM_WORLD_RANK=2,OMPI_COMM_WORLD_SIZE=4,PMIX_NAMESPACE=77", Some(4), "77"),
            ("PMI_RANK=2,PMI_SIZE=4,PBS_JOBID=9.head", Some(4), "9.head"),
            ("PMIX_RANK=2,PMIX_NAMESPACE=a@1", None, "a@1"),
            (
                "PMIX_RANK=2,PMIX_NAMESPACE=slurm.pmix.5.0,SLURM_STEP_NUM_TASKS=4",
                Some(4),
                "slurm.pmix.5.0",
            ),
            ("MV2_COMM_WORLD_RANK=2,MV2_COMM_WORLD_SIZE=4", Some(4), ""),
            ("PALS_RANKID=2,PALS_APID=ab", None, "ab"),
            ("ALPS_APP_PE= 2 ", None, ""),
            ("FLUX_TASK_RANK=2,FLUX_JOB_SIZE=4,FLUX_JOB_ID=f1", Some(4), "f1"),
            ("SLURM_PROCID=2,SLURM_NTASKS=4,SLURM_JOB_ID=5,SLURM_STEP_ID=1", Some(4), "5.1"),
        ] {
            assert_eq!(read(environment), Some((2, ranks, job.into())), "{environment}");
        }
    }

    #[test]
    fn a_launcher_inside_a_slurm_job_wins() {
        let environment = "SLURM_PROCID=0,SLURM_NTASKS=2,SLURM_JOB_ID=5,SLURM_STEP_ID=3,\
                           OMPI_COMM_WORLD_RANK=6,OMPI_COMM_WORLD_SIZE=8,PMIX_NAMESPACE=77";
        assert_eq!(read(environment), Some((6, Some(8), "5.77".into())));
    }

    #[test]
    fn what_is_no_rank_or_size_is_passed_over() {
        assert_eq!(read("SLURM_JOB_ID=5"), None);
        assert_eq!(read("PMI_RANK=../x,PMIX_RANK=-1,SLURM_PROCID="), None);
        assert_eq!(read("PMI_RANK=4,PMI_SIZE=4"), Some((4, None, String::new())));
    }
}

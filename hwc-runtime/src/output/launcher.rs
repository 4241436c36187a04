//! The rank, size and job that a parallel launcher leaves in the environment.

use std::ffi::CStr;
use std::iter;

use super::procfs::Process;
use crate::env;

/// A process's place in a parallel job or a job array.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Launch {
    pub rank: Option<u32>,
    /// The variable that gave the rank.
    pub rank_variable: Option<&'static str>,
    pub ranks: Option<u32>,
    /// Its index in a job array.
    pub task: Option<u32>,
    /// `None` for a process with neither a rank nor a task. Empty if nothing names its job.
    pub job: Option<String>,
}

struct Launcher {
    rank: &'static CStr,
    size: Option<&'static CStr>,
    job: &'static CStr,
}

/// Slurm is last: a launcher started inside a Slurm job passes on a `SLURM_PROCID` that is not
/// the rank.
const LAUNCHERS: [Launcher; 8] = [
    Launcher {
        rank: c"OMPI_COMM_WORLD_RANK",
        size: Some(c"OMPI_COMM_WORLD_SIZE"),
        job: c"PMIX_NAMESPACE",
    },
    Launcher { rank: c"PMI_RANK", size: Some(c"PMI_SIZE"), job: PMI_JOB },
    Launcher { rank: c"PMIX_RANK", size: None, job: c"PMIX_NAMESPACE" },
    Launcher {
        rank: c"MV2_COMM_WORLD_RANK",
        size: Some(c"MV2_COMM_WORLD_SIZE"),
        job: c"MPIRUN_ID",
    },
    Launcher { rank: c"PALS_RANKID", size: None, job: c"PALS_APID" },
    Launcher { rank: c"ALPS_APP_PE", size: None, job: c"ALPS_APP_ID" },
    Launcher { rank: c"FLUX_TASK_RANK", size: Some(c"FLUX_JOB_SIZE"), job: c"FLUX_JOB_ID" },
    Launcher { rank: SLURM_RANK, size: Some(c"SLURM_NTASKS"), job: SLURM_STEP },
];

const PMI_JOB: &CStr = c"PMI_JOBID";
const SLURM_RANK: &CStr = c"SLURM_PROCID";
const SLURM_STEP: &CStr = c"SLURM_STEP_ID";
/// Slurm numbers its own steps, such as the shell of `salloc`, from here up.
const SLURM_OWN_STEPS: u32 = 0xffff_fff0;

/// These tell launches apart whichever variable gave the rank: `srun` and `flux run` set PMI's too.
const SCHEDULER_JOBS: [&CStr; 5] =
    [c"SLURM_JOB_ID", SLURM_STEP, c"PBS_JOBID", c"LSB_JOBID", c"FLUX_JOB_ID"];

/// A job array's index and name, and its lowest index. LSF gives index 0 to a job outside any.
const ARRAYS: [(&CStr, &CStr, u32); 4] = [
    (c"SLURM_ARRAY_TASK_ID", c"SLURM_ARRAY_JOB_ID", 0),
    (c"PBS_ARRAY_INDEX", c"PBS_ARRAY_ID", 0),
    (c"LSB_JOBINDEX", c"LSB_JOBID", 1),
    (c"SGE_TASK_ID", c"JOB_ID", 1),
];

/// This process's rank, found without the global allocator.
pub(super) fn rank() -> Option<u32> {
    launcher(|name| env::var(name)?.parse().ok()).map(|(_, rank)| rank)
}

fn launcher(number: impl Fn(&CStr) -> Option<u32>) -> Option<(&'static Launcher, u32)> {
    let (launcher, rank) = LAUNCHERS.iter().find_map(|it| Some((it, number(it.rank)?)))?;
    // `sbatch` gives its script rank 0 and the size of the allocation, though it starts no others.
    let is_batch_script = launcher.rank == SLURM_RANK
        && rank == 0
        && number(c"SLURM_JOB_ID").is_some()
        && number(SLURM_STEP).is_none_or(|step| step >= SLURM_OWN_STEPS);
    (!is_batch_script).then_some((launcher, rank))
}

impl Launch {
    pub fn detect() -> Self {
        Self::read(|name| {
            super::environment::text(name.to_str().ok()?)
                .or_else(|| (name == PMI_JOB).then(hydra_job)?)
        })
    }

    fn read(variable: impl Fn(&CStr) -> Option<String>) -> Self {
        let number = |name: &CStr| variable(name)?.trim().parse::<u32>().ok();
        let array = ARRAYS.iter().find_map(|&(index, name, lowest)| {
            Some((number(index).filter(|&index| index >= lowest)?, name))
        });
        let task = array.map(|(task, _)| task);
        let Some((launcher, rank)) = launcher(number) else {
            let job = array.map(|(_, name)| variable(name).unwrap_or_default());
            return Self { task, job, ..Self::default() };
        };
        // `srun --mpi=pmix` gives the rank twice, and the size only in Slurm's own variable.
        let ranks = launcher.size.or_else(|| {
            let by_srun = variable(c"PMIX_NAMESPACE").is_some_and(|it| it.starts_with("slurm."));
            by_srun.then_some(c"SLURM_STEP_NUM_TASKS")
        });
        let own_job = Some(launcher.job).filter(|name| !SCHEDULER_JOBS.contains(name));
        let names = SCHEDULER_JOBS.into_iter().chain(own_job);
        Self {
            rank: Some(rank),
            rank_variable: launcher.rank.to_str().ok(),
            ranks: ranks.and_then(number).filter(|&ranks| ranks > rank),
            task,
            job: Some(names.filter_map(&variable).collect::<Vec<_>>().join(".")),
        }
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

    fn launch(environment: &str) -> Launch {
        Launch::read(|name| {
            let mut pairs = environment.split(',').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| Ok(pair.0) == name.to_str()).map(|pair| pair.1.to_owned())
        })
    }

    fn read(environment: &str) -> Option<(u32, Option<u32>, String)> {
        let launch = launch(environment);
        Some((launch.rank?, launch.ranks, launch.job?))
    }

    #[test]
    fn a_batch_script_is_no_rank() {
        let script = "SLURM_JOB_ID=7,SLURM_PROCID=0,SLURM_NTASKS=8";
        assert_eq!(launch(script), Launch::default());
        assert_eq!(launch(&format!("{script},SLURM_STEP_ID=4294967290")), Launch::default());
        assert_eq!(read(&format!("{script},SLURM_STEP_ID=0")), Some((0, Some(8), "7.0".into())));
    }

    #[test]
    fn the_tasks_of_an_array_are_one_job() {
        for environment in [
            "SLURM_ARRAY_JOB_ID=70,SLURM_ARRAY_TASK_ID=3,SLURM_JOB_ID=73,SLURM_PROCID=0",
            "PBS_ARRAY_ID=70,PBS_ARRAY_INDEX=3",
            "LSB_JOBID=70,LSB_JOBINDEX=3",
            "JOB_ID=70,SGE_TASK_ID=3",
        ] {
            let expected = Launch { task: Some(3), job: Some("70".into()), ..Launch::default() };
            assert_eq!(launch(environment), expected);
        }
        assert_eq!(launch("LSB_JOBID=70,LSB_JOBINDEX=0,SGE_TASK_ID=undefined"), Launch::default());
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
            ("PMI_RANK=2,PMI_SIZE=4,FLUX_TASK_RANK=2,FLUX_JOB_ID=f1", Some(4), "f1"),
            ("PMI_RANK=2,PMI_SIZE=4,SLURM_JOB_ID=5,SLURM_STEP_ID=1", Some(4), "5.1"),
            ("SLURM_PROCID=2,SLURM_NTASKS=4,SLURM_JOB_ID=5,SLURM_STEP_ID=1", Some(4), "5.1"),
        ] {
            assert_eq!(read(environment), Some((2, ranks, job.into())), "{environment}");
        }
    }

    #[test]
    fn a_launcher_inside_a_slurm_job_wins() {
        let environment = "SLURM_PROCID=0,SLURM_NTASKS=2,SLURM_JOB_ID=5,SLURM_STEP_ID=3,\
                           OMPI_COMM_WORLD_RANK=6,OMPI_COMM_WORLD_SIZE=8,PMIX_NAMESPACE=77";
        assert_eq!(read(environment), Some((6, Some(8), "5.3.77".into())));
    }

    #[test]
    fn what_is_no_rank_or_size_is_passed_over() {
        assert_eq!(read("SLURM_JOB_ID=5"), None);
        assert_eq!(read("PMI_RANK=../x,PMIX_RANK=-1,SLURM_PROCID="), None);
        assert_eq!(read("PMI_RANK=4,PMI_SIZE=4"), Some((4, None, String::new())));
    }
}

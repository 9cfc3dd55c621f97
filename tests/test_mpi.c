/* gpucomp-mpi under a real mpirun, against the bytes of one process. */
#include "support.h"

#include <stdlib.h>

/* MPI keeps to shared memory and the loopback interface. Its libraries leak. */
#define PRELUDE                                                                                                        \
    "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0\n"     \
    "MPIRUN='timeout 100 mpirun --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca plm isolated " \
    "--mca oob_tcp_if_include lo --mca btl_vader_single_copy_mechanism none'\n"                                        \
    "M=${G}-mpi; ranks() { n=$1; shift; $MPIRUN -n $n $M \"$@\"; }\n"                                                  \
    "stat_of() { sed -n \"s/.*\\\"$1\\\": \\\"*\\([^\\\",]*\\).*/\\1/p\" s.json; }\n"                                  \
    "same() { for o in o.*; do cmp $o right/$o 2>&1; done; rm o.*; }; mkdir -p right\n"

static void set_up_inputs(void) {
    set_up();
    succeed(new_job("gen uniform --rows 3000 -o many.npy"));
    succeed(new_job("gen uniform --rows 70 --seed 1 -o few.npy"));
}

TestSuite(mpi, .init = set_up_inputs, .fini = tear_down);

Test(mpi, any_ranks_give_the_bytes_of_one_process_in_both_splits) {
    expect_shell(PRELUDE "O='-k 4 -q -o o.csv -o o.npy -o o.gt -o o.ivecs -o o.csv.zst -o -'\n"
                         "for inputs in 'many.npy few.npy' 'few.npy many.npy'; do\n"
                         "  $G knn $inputs $O >o.txt; mv o.* right\n"
                         "  for n in 1 2 3 5; do\n"
                         "    tiles=$([ $n = 2 ] || echo --obs-tile 30 --ref-tile $((n * 20)) --checkpoint 0)\n"
                         "    ranks $n knn $inputs $O $tiles --stats s.json >o.txt; same; stat_of shared_out\n"
                         "  done\n"
                         "done",
                 "obs\nobs\nobs\nref\nref\nref\n");
}

Test(mpi, the_big_side_is_read_once_and_there_is_one_summary) {
    expect_shell(PRELUDE
                 "for inputs in 'many.npy few.npy' 'few.npy many.npy'; do\n"
                 "  ranks 3 knn $inputs --method scan -o o.npy --stats s.json 2>&1 | sed 's/.*; mean/mean/' >got\n"
                 "  $G knn $inputs -o o.npy 2>&1 | sed 's/.*; mean/mean/' | cmp - got\n"
                 "  echo $(($(stat_of bytes_read) / 12)) $(stat_of exact_pairs) $(stat_of ranks)\n"
                 "done; ranks 2 knn few.npy many.npy --dry-run | grep ^ranks",
                 "3210 210000 3\n3210 210000 3\nranks    2, which share out REF; this is the plan of each\n");
}

Test(mpi, more_ranks_than_rows) {
    expect_shell(PRELUDE "$G gen uniform --rows 0 --dim 40 -q -o 0.npy; $G gen uniform --rows 1 --dim 40 -q -o 1.npy\n"
                         "$G gen uniform --rows 3 --dim 40 --seed 1 -q -o 3.npy; O='-k 2 -q -o o.csv -o o.npy'\n"
                         "for inputs in '0.npy 3.npy' '1.npy 3.npy' '3.npy 1.npy' '3.npy --self'; do\n"
                         "  $G knn $inputs $O; mv o.* right; ranks 5 knn $inputs $O --stats s.json; same\n"
                         "  stat_of shared_out\n"
                         "done",
                 "obs\nref\nobs\nobs\n");
}

Test(mpi, radius_labels_and_skipped_rows) {
    expect_shell(PRELUDE "(echo name,x,y; for i in $(seq 200); do\n"
                         "  echo n$i,$([ $((i % 7)) -lt 2 -o $i -gt 197 ] || echo $((i * i / 50))),$((i % 5))\n"
                         "done) >a.csv; O='a.csv --self --skip-invalid --obs-label name -q -o o.csv -o o.npy'\n"
                         "for question in 'knn -k 300' 'radius -r 3' 'radius -r 3 --count' 'radius -r 0'; do\n"
                         "  $G $question $O; mv o.* right; ranks 3 $question $O --obs-tile 9 --checkpoint 0; echo $?\n"
                         "  same\n"
                         "done\n"
                         "seq 10 >b.csv; echo 10 >>b.csv; ranks 3 radius b.csv --self -r 0 -q",
                 "0\n0\n0\n0\nobs,ref,distance\n9,10,0\n10,9,0\n");
}

Test(mpi, an_error_of_one_rank_ends_all_and_leaves_no_output) {
    static float rows[9000];
    rows[8999] = NAN;
    save("bad.raw", rows, sizeof rows);
    expect_shell(PRELUDE
                 "echo older >o.csv; mkdir other; cp -p *.npy other\n"
                 "try() { \"$@\" 2>e; echo $?; grep ^gpucomp e | sed 's/: [^:]*(on/ (on/' | cut -c10-50; }\n"
                 "try ranks 3 knn bad.raw few.npy --dim 3 -o o.csv -o o.npy\n"
                 "try ranks 3 knn few.npy bad.raw --dim 3 -o o.csv\n"
                 "try ranks 2 knn few.npy absent.npy; try ranks 2 knn - few.npy; try ranks 2 devices\n"
                 "K='knn many.npy few.npy -o o.npy'; apart() { $MPIRUN -n 1 $M $K : -n 1 --wdir other $M $K; }\n"
                 "try apart; touch -d 2001-01-01 other/few.npy; try apart; cat o.*",
                 "2\nbad.raw: row 2999 (on rank 2)\n2\nbad.raw: row 2999 (on rank 2)\n"
                 "2\nabsent.npy: cannot open: No such file or \n2\nstandard input reaches only one rank; sav\n"
                 "2\nonly knn and radius run on ranks; use gpu\n2\no.npy (on rank 1)\n2\nfew.npy (on rank 1)\nolder\n");
}

/* Rank 1 gets a signal once there is a new checkpoint, and each start has another number of ranks. */
Test(mpi, a_lost_rank_is_resumed_by_any_number) {
    succeed(new_job("gen uniform --rows 6e4 -o big.npy"));
    expect_shell(PRELUDE
                 "version() { stat -c %i.%y o.csv.gpucomp-checkpoint 2>&1; }\n"
                 "lose() {\n"
                 "  before=$(version)\n"
                 "  $MPIRUN -n $1 sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec \"$@\"' - $M $K --resume \\\n"
                 "    --checkpoint 0 --method scan --threads 1 --obs-tile $3 --ref-tile $4 & launcher=$!\n"
                 "  while kill -0 $launcher && [ \"$(version)\" = \"$before\" ]; do sleep 0.01; done\n"
                 "  kill -$2 $(cat pid1); wait $launcher && echo unbroken; ls o.csv o.gt\n"
                 "}\n"
                 "for inputs in 'big.npy many.npy 50 3000' 'many.npy big.npy 3000 50'; do\n"
                 "  set -- $inputs; K=\"knn $1 $2 -k 2 -q -o o.csv -o o.gt -o o.npy.zst\"; $G $K; mv o.* right\n"
                 "  lose 3 KILL $3 $4; lose 2 TERM $3 $4; lose 5 KILL $3 $4; mkdir saved; cp -p o.* saved\n"
                 "  for program in 'ranks 2' $G; do\n"
                 "    cp -p saved/* .; $program $K --resume --stats s.json; same; stat_of resumed_fraction | grep -c "
                 "'^0.*[1-9]'\n"
                 "  done; rm -r saved\n"
                 "done",
                 "1\n1\n1\n1\n");
}

Test(mpi, spatial_cells_leave_the_search_to_one_rank) {
    expect_shell(PRELUDE "$G gen uniform --rows 15e5 -q -o a.npy; $G knn a.npy --self -q -o right/o.npy\n"
                         "ranks 2 knn a.npy --self --device cpu --memory 16M -o o.npy 2>&1 | grep -c alone; same",
                 "1\n");
}

Test(gpu, two_ranks_share_a_card) {
    expect_shell(PRELUDE "$G gen normal --rows 2e5 --dim 32 -q -o many.npy; O='-k 10 -q -o o.csv -o o.npy'\n"
                         "$G gen normal --rows 2000 --dim 32 --seed 1 -q -o few.npy\n"
                         "for inputs in 'many.npy few.npy' 'few.npy many.npy'; do\n"
                         "  $G knn $inputs $O --device cpu; mv o.* right\n"
                         "  ranks 2 knn $inputs $O --device gpu --stats s.json; same; stat_of gpu_ranks\n"
                         "done",
                 "2\n2\n");
}

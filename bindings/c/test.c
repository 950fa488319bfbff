// Tests the interface as C sees it. Run it from the top of the repository.

#undef NDEBUG
#include <assert.h>
#include <ipujit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call) expect(__LINE__, call, NULL)
#define REFUSED(call, words) expect(__LINE__, call, words)

static void expect(int line, ipujit_error *error, const char *words) {
    const char *message = ipujit_error_message(error);
    if (words ? !strstr(message, words) : error != NULL) {
        fprintf(stderr, "line %d: expected `%s`, got `%s`\n", line, words ? words : "", message);
        exit(1);
    }
    ipujit_error_free(error);
}

static void select_takes_any_length_in_place(void) {
    enum { LENGTH = 100003 };
    static int32_t a[LENGTH], b[LENGTH];
    static bool mask[LENGTH];
    ipujit_module *module;
    ipujit_kernel *select;
    OK(ipujit_module_bundled(&module));
    REFUSED(ipujit_kernel_new(module, "Selcet<int>", NULL, &select), "did you mean");
    REFUSED(ipujit_kernel_new(module, NULL, NULL, &select), "`name` is NULL");
    REFUSED(ipujit_kernel_new(module, "\xff", NULL, &select), "not UTF-8");
    REFUSED(ipujit_kernel_new(module, "Doz", &(ipujit_options){.engine = 9}, &select), "engine");
    OK(ipujit_kernel_new(module, "Select<int>", NULL, &select));
    ipujit_module_free(module);

    ipujit_argument arguments[] = {
        {"in1", IPUJIT_INT32, a, 0, 0},
        {"in2", IPUJIT_INT32, b, 0, 0},
        {"in3", IPUJIT_BOOL, mask, 0, 0},
        {"out", IPUJIT_INT32, a, 0, 0},
    };
    const int lengths[] = {0, 64, 64, LENGTH, 7};
    for (int round = 0; round < 5; round++) {
        int length = lengths[round];
        for (int i = 0; i < LENGTH; i++) a[i] = i, b[i] = -i, mask[i] = (i + round) % 3 == 0;
        for (int i = 0; i < 4; i++) arguments[i].length = length;
        OK(ipujit_kernel_run(select, arguments, 4));
        for (int i = 0; i < LENGTH; i++) assert(a[i] == (i >= length || mask[i] ? i : -i));
    }
    REFUSED(ipujit_kernel_run(select, arguments, 3), "`out` needs room");
    REFUSED(ipujit_kernel_run(NULL, arguments, 4), "`kernel` is NULL");
    arguments[3].length = 6;
    REFUSED(ipujit_kernel_run(select, arguments, 4), "`out` has the shape (6,); expected (7,)");
    arguments[3].rows = 4;
    REFUSED(ipujit_kernel_run(select, arguments, 4), "do not make 4 rows");
    arguments[3] = (ipujit_argument){"out", IPUJIT_FLOAT32, a, 7, 0};
    REFUSED(ipujit_kernel_run(select, arguments, 4), "room for float32");
    arguments[3] = (ipujit_argument){"out", 0, a, 7, 0};
    REFUSED(ipujit_kernel_run(select, arguments, 4), "0 is not a type");
    arguments[3] = (ipujit_argument){"out", IPUJIT_INT32, NULL, 7, 0};
    REFUSED(ipujit_kernel_run(select, arguments, 4), "`out`: its data is NULL");
    arguments[3] = (ipujit_argument){"out", IPUJIT_INT32, a, SIZE_MAX, 0};
    REFUSED(ipujit_kernel_run(select, arguments, 4), "longer than any array");
    ipujit_kernel_free(select);
}

static ipujit_error *cast(ipujit_cast_options options, const float *in, float *out, size_t n) {
    return ipujit_cast(&options, IPUJIT_FLOAT32, in, IPUJIT_FLOAT32, out, n);
}

static void codes_go_there_and_back(void) {
    ipujit_cast_options options = {.format = "float8_e4m3fn"};
    double x[] = {1.0625 + 1e-12, -448};
    uint8_t codes[2];
    float values[2];
    OK(ipujit_encode(&options, IPUJIT_FLOAT64, x, IPUJIT_UINT8, codes, 2));
    OK(ipujit_decode(&options, IPUJIT_UINT8, codes, IPUJIT_FLOAT32, values, 2));
    assert(codes[0] == 0x39 && codes[1] == 0xFE && values[0] == 1.125f && values[1] == -448);

    uint16_t bfloats[] = {0x3F89, 0xC000};
    options.bfloat16 = true;
    OK(ipujit_cast(&options, IPUJIT_UINT16, bfloats, IPUJIT_UINT16, bfloats, 2));
    assert(bfloats[0] == 0x3F90 && bfloats[1] == 0xC000);
}

static void casts_follow_their_options(void) {
    float x[256], first[256], second[256];
    for (int i = 0; i < 256; i++) x[i] = i ? 1.0625f : 1000;
    ipujit_cast_options options = {.format = "1-4-3", .no_infinities = true, .round = "ru"};
    OK(cast(options, x, first, 2));
    assert(first[0] == 480 && first[1] == 1.125f);

    options = (ipujit_cast_options){.format = "1-4-3", .round = "sr", .seed = &(uint64_t){7}};
    OK(cast(options, x, first, 256));
    OK(cast(options, x, second, 256));
    assert(memcmp(first, second, sizeof first) == 0);
    options.seed = NULL;
    OK(cast(options, x, second, 256));
    assert(memcmp(first, second, sizeof first) != 0);

    REFUSED(cast((ipujit_cast_options){.format = "e4m4"}, x, first, 1), "is not a format");
    REFUSED(cast((ipujit_cast_options){.round = "rn"}, x, first, 1), "`format` is NULL");
    REFUSED(ipujit_cast(&options, IPUJIT_FLOAT32, x, IPUJIT_FLOAT16, first, 1), "gives float32");
}

static bool count_stores(void *count, const ipujit_access *access) {
    *(int *)count += access->is_store;
    return false;
}

static void a_vertex_runs_on_a_tile(void) {
    ipujit_sources sources = {
        .files = (const char *[]){"cli/tests/data/scale.S", NULL},
        .vertex_file = "cli/tests/data/scale.cpp",
    };
    ipujit_module *module;
    ipujit_kernel *scale;
    OK(ipujit_module_new(&sources, &module));
    OK(ipujit_kernel_new(module, "Scale", &(ipujit_options){.engine = IPUJIT_VERIFY}, &scale));
    float in[] = {1, 2, 3}, factor = 2.5f, out[3], again[3];
    ipujit_argument arguments[] = {
        {"in", IPUJIT_FLOAT32, in, 3, 0},
        {"factor", IPUJIT_FLOAT32, &factor, 1, 0},
        {"out", IPUJIT_FLOAT32, out, 3, 0},
    };
    OK(ipujit_kernel_run(scale, arguments, 3));
    assert(out[0] == 2.5f && out[2] == 7.5f);

    ipujit_tile *tile;
    ipujit_vertex *vertex;
    ipujit_range unused, taken, row;
    ipujit_stop stop;
    OK(ipujit_tile_new(module, NULL, &tile));
    OK(ipujit_tile_unused_memory(tile, &unused));
    unused.start += 4096;
    OK(ipujit_vertex_new(scale, tile, arguments, 3, &unused, &vertex));
    OK(ipujit_vertex_memory(vertex, &taken));
    OK(ipujit_vertex_row(vertex, "out", 0, &row));
    assert(unused.start <= taken.start && taken.start < row.start && row.end - row.start == 12);
    REFUSED(ipujit_vertex_row(vertex, "out", 1, &row), "has no row 1");
    REFUSED(ipujit_vertex_run(vertex, tile, 5), "scale.S");
    OK(ipujit_vertex_run(vertex, tile, 1000));
    OK(ipujit_tile_read(tile, row.start, again, sizeof again));
    assert(memcmp(out, again, sizeof out) == 0);

    int stores = 0;
    OK(ipujit_tile_write(tile, row.start, in, sizeof in));
    OK(ipujit_vertex_launch(vertex, tile));
    OK(ipujit_tile_run_hooked(tile, 1000, row, count_stores, &stores, &stop));
    OK(ipujit_tile_read(tile, row.start, again, sizeof again));
    assert(stop.reason == IPUJIT_EXIT && stores == 3 && memcmp(out, again, sizeof out) == 0);
    REFUSED(ipujit_tile_read(tile, 0, again, 4), "not within tile memory");

    ipujit_vertex_free(vertex);
    ipujit_tile_free(tile);
    ipujit_kernel_free(scale);
    ipujit_module_free(module);
}

static uint64_t m0(const ipujit_tile *tile) {
    uint64_t value;
    OK(ipujit_tile_register(tile, 2, "$M0", &value));
    return value;
}

static void a_host_stops_and_resumes_tiles(void) {
    ipujit_module *module;
    REFUSED(ipujit_module_new(&(ipujit_sources){.text = "nop\nbad $m0"}, &module), "<source>:2");
    REFUSED(ipujit_module_new(&(ipujit_sources){.text = NULL}, &module), "nothing to assemble");
    ipujit_sources sources = {
        .text = ".globl start, after\n"
                "start: add $m0, $m0, STEP\n call $lr, ask\n"
                "after: add $m0, $m0, 1\n trap 3\n exitz $mzero\n",
        .defines = (const char *[]){"STEP=10", NULL},
        .host_functions = (const char *[]){"unused", "ask", NULL},
    };
    uint32_t start, after, flags;
    OK(ipujit_module_new(&sources, &module));
    OK(ipujit_module_address(module, "start", &start));
    OK(ipujit_module_address(module, "after", &after));

    ipujit_tile *tiles[2];
    ipujit_stop stop, stops[2];
    ipujit_snapshot *snapshot;
    ipujit_interrupt *interrupt;
    OK(ipujit_tile_new(module, &(ipujit_options){.fp = "nanoo"}, &tiles[0]));
    OK(ipujit_tile_new(module, &(ipujit_options){.engine = IPUJIT_INTERPRETER}, &tiles[1]));
    ipujit_tile *tile = tiles[0];
    OK(ipujit_tile_call(tile, 2, start));
    OK(ipujit_tile_set_register(tile, 2, "m0", 5));
    REFUSED(ipujit_tile_set_register(tile, 7, "m0", 5), "there is no context 7");
    REFUSED(ipujit_tile_set_register(tile, 2, "m16", 5), "`m16` is not a register");
    OK(ipujit_tile_csr(tile, 2, "FP_CTL", &flags));
    assert(flags == 1 << 20);
    REFUSED(ipujit_tile_set_csr(tile, IPUJIT_SUPERVISOR, "TAS", 0), "has no $TAS");

    OK(ipujit_interrupt_new(tile, &interrupt));
    ipujit_interrupt_raise(interrupt);
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_INTERRUPT && stop.pc == start);
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_HOST_CALL && stop.value == 1 && stop.context == 2);
    assert(stop.pc == after && stop.instructions == 2 && m0(tile) == 15);

    OK(ipujit_snapshot_new(tile, &snapshot));
    OK(ipujit_tile_set_breakpoint(tile, after + 4, true));
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_BREAKPOINT && m0(tile) == 16);
    OK(ipujit_tile_set_breakpoint(tile, after + 4, false));
    OK(ipujit_tile_step(tile, &stop));
    assert(stop.reason == IPUJIT_TRAP && stop.value == 3);
    REFUSED(ipujit_tile_explain(tile), "worker 2 reached `trap 3`");

    ipujit_pool *pool;
    OK(ipujit_pool_new(2, &pool));
    OK(ipujit_snapshot_restore(snapshot, tiles[1]));
    OK(ipujit_pool_run(pool, tiles, 2, 100, stops));
    assert(stops[0].reason == IPUJIT_EXIT && stops[1].reason == IPUJIT_TRAP && m0(tiles[1]) == 16);
    OK(ipujit_tile_explain(tile));
    REFUSED(ipujit_pool_run(pool, (ipujit_tile *[]){tile, tile}, 2, 100, stops), "twice");

    ipujit_pool_free(pool);
    ipujit_snapshot_free(snapshot);
    ipujit_interrupt_free(interrupt);
    ipujit_module_free(module);
    ipujit_tile_free(tiles[0]);
    ipujit_tile_free(tiles[1]);
    ipujit_tile_free(NULL);
}

static void a_function_takes_a_prototype_and_breakpoints(void) {
    ipujit_sources sources = {.files = (const char *[]){"cli/tests/data/functions.S", NULL}};
    ipujit_module *module;
    ipujit_kernel *dot;
    OK(ipujit_module_new(&sources, &module));
    REFUSED(ipujit_kernel_new(module, "float dot(float *)", NULL, &dot), "the argument's name");
    OK(ipujit_kernel_new(module, "float dot(const float *a, const float *b, int n)", NULL, &dot));
    float x[] = {1, 2, 3}, result = 0;
    int32_t n = 3;
    ipujit_argument arguments[] = {
        {"a", IPUJIT_FLOAT32, x, 3, 0},
        {"b", IPUJIT_FLOAT32, x, 3, 0},
        {"n", IPUJIT_INT32, &n, 1, 0},
        {"return", IPUJIT_FLOAT32, &result, 1, 0},
    };
    OK(ipujit_kernel_run(dot, arguments, 4));
    assert(result == 14);

    ipujit_tile *tile;
    ipujit_vertex *call;
    ipujit_stop stop;
    OK(ipujit_tile_new(module, NULL, &tile));
    OK(ipujit_vertex_new(dot, tile, arguments, 3, NULL, &call));
    OK(ipujit_vertex_launch(call, tile));
    REFUSED(ipujit_tile_set_breakpoint_at(tile, "functions.S:1", true), "no instruction at");
    OK(ipujit_tile_set_breakpoint_at(tile, ".Lterm", true));
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_BREAKPOINT && stop.instructions == 3);
    OK(ipujit_tile_step(tile, &stop));
    REFUSED(ipujit_tile_explain(tile), "note: after a step, worker 0 runs this next");
    OK(ipujit_tile_set_breakpoint_at(tile, ".Lterm", false));
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_EXIT);

    ipujit_vertex_free(call);
    ipujit_tile_free(tile);
    ipujit_kernel_free(dot);
    ipujit_module_free(module);
}

static void an_exchange_swaps_data(void) {
    enum { AT = 0x90000 };
    ipujit_module *module;
    ipujit_tile *tiles[2];
    ipujit_pool *pool;
    ipujit_exchange *exchange;
    int32_t data[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    OK(ipujit_module_bundled(&module));
    OK(ipujit_pool_new(2, &pool));
    for (int index = 0; index < 2; index++) {
        OK(ipujit_tile_new(module, NULL, &tiles[index]));
        OK(ipujit_tile_write(tiles[index], AT, data[index], sizeof data[index]));
    }
    ipujit_copy copies[] = {
        {.from = {0, AT, 8}, .to = {1, AT, 4}, .size = 4, .count = 2},
        {.from = {1, AT, 4}, .to = {0, AT + 12, -8}, .size = 4, .count = 2},
        {.from = {0, AT, 0}, .to = {1, AT + 7, 0}, .size = 1, .count = 1},
    };
    REFUSED(ipujit_exchange_new(copies, 3, &exchange), "copies 0 and 2 both write to 0x90007");
    REFUSED(ipujit_exchange_new(NULL, 1, &exchange), "`copies` is NULL");
    OK(ipujit_exchange_new(copies, 2, &exchange));
    REFUSED(ipujit_exchange_run(exchange, pool, tiles, 1), "names tile 1");
    REFUSED(ipujit_exchange_run(exchange, pool, (ipujit_tile *[]){tiles[0], tiles[0]}, 2), "twice");
    OK(ipujit_exchange_run(exchange, pool, tiles, 2));
    for (int index = 0; index < 2; index++) {
        OK(ipujit_tile_read(tiles[index], AT, data[index], sizeof data[index]));
        ipujit_tile_free(tiles[index]);
    }
    assert(!memcmp(data, (int32_t[]){1, 6, 3, 5, 1, 3, 7, 8}, sizeof data));
    ipujit_exchange_free(exchange);
    ipujit_pool_free(pool);
    ipujit_module_free(module);
}

static void bank_conflicts_can_be_turned_off(void) {
    for (int off = 0; off < 2; off++) {
        ipujit_sources sources = {
            .text = "start: setzi $m0, start\n ld32 $m0, $m0, 0\n exitz $mzero\n",
            .no_bank_conflicts = off,
        };
        ipujit_module *module;
        ipujit_tile *tile;
        ipujit_stop stop;
        uint32_t start;
        OK(ipujit_module_new(&sources, &module));
        OK(ipujit_module_address(module, "start", &start));
        OK(ipujit_tile_new(module, NULL, &tile));
        OK(ipujit_tile_call(tile, 0, start));
        OK(ipujit_tile_run(tile, 10, &stop));
        assert(stop.reason == (off ? IPUJIT_EXIT : IPUJIT_FAULT));
        ipujit_tile_free(tile);
        ipujit_module_free(module);
    }
}

static void only_a_given_seed_repeats_noise(void) {
    ipujit_module *module;
    OK(ipujit_module_bundled(&module));
    const ipujit_options options[] = {
        {0}, {.fixed_seed = &(uint64_t){7}}, {.fixed_seed = &(uint64_t){0}}};
    for (int i = 0; i < 3; i++) {
        ipujit_kernel *kernel;
        uint32_t noise[2][100];
        OK(ipujit_kernel_new(module, "BernoulliNoise", &options[i], &kernel));
        for (int call = 0; call < 2; call++) {
            ipujit_argument out = {"out", IPUJIT_UINT32, noise[call], 100, 0};
            OK(ipujit_kernel_run(kernel, &out, 1));
        }
        assert((memcmp(noise[0], noise[1], sizeof noise[0]) == 0) == (i > 0));

        // A vertex runs with its tile's seed, which is 0 unless one is given.
        for (int j = 0; j < 3; j++) {
            ipujit_tile *tile;
            ipujit_vertex *vertex = NULL;
            ipujit_argument out = {"out", IPUJIT_UINT32, noise[0], 100, 0};
            OK(ipujit_tile_new(module, &options[j], &tile));
            ipujit_error *error = ipujit_vertex_new(kernel, tile, &out, 1, NULL, &vertex);
            assert((error != NULL) == (i > 0 && (i == 1) != (j == 1)));
            ipujit_error_free(error);
            ipujit_vertex_free(vertex);
            ipujit_tile_free(tile);
        }
        ipujit_kernel_free(kernel);
    }
    ipujit_module_free(module);
}

static void mistakes_with_a_vertex_are_refused(void) {
    // Its name is not UTF-8.
    const char *link = "target/c/\xff.S";
    remove(link);
    assert(symlink("../../cli/tests/data/scale.S", link) == 0);
    ipujit_sources sources = {
        .files = (const char *[]){link, NULL},
        .vertex_file = "cli/tests/data/scale.cpp",
    };
    ipujit_module *module, *other;
    ipujit_kernel *scale;
    OK(ipujit_module_new(&sources, &module));
    OK(ipujit_module_bundled(&other));
    OK(ipujit_kernel_new(module, "Scale", NULL, &scale));
    float in[] = {1, 2, 3}, factor = 2, out[10];
    ipujit_argument arguments[] = {
        {"in", IPUJIT_FLOAT32, in, 3, 0},
        {"factor", IPUJIT_FLOAT32, &factor, 1, 0},
        {"out", IPUJIT_FLOAT32, out, 10, 0},
    };
    REFUSED(ipujit_kernel_run(scale, arguments, 3), "`out[3]` depends on a load");

    ipujit_tile *tile, *foreign;
    ipujit_vertex *vertex;
    OK(ipujit_tile_new(module, NULL, &tile));
    OK(ipujit_tile_new(other, NULL, &foreign));
    OK(ipujit_vertex_new(scale, tile, arguments, 3, NULL, &vertex));
    REFUSED(ipujit_vertex_launch(vertex, foreign), "another module");
    REFUSED(ipujit_vertex_run(vertex, foreign, 1000), "another module");

    ipujit_vertex_free(vertex);
    ipujit_tile_free(tile);
    ipujit_tile_free(foreign);
    ipujit_kernel_free(scale);
    ipujit_module_free(module);
    ipujit_module_free(other);
}

static void the_chip_is_left_to_the_host(void) {
    ipujit_sources sources = {
        .text = ".supervisor\n.globl start\n"
                "start: .long 0x78000005\n get $m0, 3\n add $m0, $m0, 1\n put 0xa0, $m0\n br $lr\n",
    };
    ipujit_module *module;
    ipujit_tile *tile;
    ipujit_stop stop;
    uint32_t start, written;
    OK(ipujit_module_new(&sources, &module));
    OK(ipujit_module_address(module, "start", &start));
    OK(ipujit_tile_new(module, NULL, &tile));
    OK(ipujit_tile_call(tile, IPUJIT_SUPERVISOR, start));
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_EXCHANGE && stop.value == 0x78000005 && stop.pc == start + 4);
    REFUSED(ipujit_tile_answer(tile, 41), "has not just read a CSR");
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_CSR_READ && stop.value == 3);
    REFUSED(ipujit_tile_written(tile, &written), "not a write");
    OK(ipujit_tile_answer(tile, 41));
    OK(ipujit_tile_run(tile, 100, &stop));
    OK(ipujit_tile_written(tile, &written));
    assert(stop.reason == IPUJIT_CSR_WRITE && stop.value == 0xa0 && written == 42);
    OK(ipujit_tile_run(tile, 100, &stop));
    assert(stop.reason == IPUJIT_EXIT);
    ipujit_tile_free(tile);
    ipujit_module_free(module);
}

int main(void) {
    select_takes_any_length_in_place();
    casts_follow_their_options();
    codes_go_there_and_back();
    a_vertex_runs_on_a_tile();
    a_host_stops_and_resumes_tiles();
    a_function_takes_a_prototype_and_breakpoints();
    an_exchange_swaps_data();
    the_chip_is_left_to_the_host();
    bank_conflicts_can_be_turned_off();
    only_a_given_seed_repeats_noise();
    mistakes_with_a_vertex_are_refused();
    puts("the C tests passed");
    return 0;
}

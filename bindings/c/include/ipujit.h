// ipujit: run Graphcore IPU assembly codelets at host speed. This file is generated.
//
// - A function that can fail returns NULL, or an error that the caller frees.
// - Each pointer is NULL or valid for its type and count, and strings end in a zero. All but paths
//   are UTF-8. NULL is an error where it is not said to have a meaning. Freeing NULL does nothing.
// - No pointer is kept after a call. Objects may be freed in any order.
// - An object that is passed as `const` may be in use on any number of threads. Any other must
//   not be used, by another thread or by a hook, until the call returns.
// - In a structure of options, zero or NULL means the default.

#ifndef IPUJIT_H
#define IPUJIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Why a run stopped. After any reason but an exit, another run goes on from the PC.
typedef enum ipujit_reason {
  // Every context has ended. The value is 1 if all workers gave a true status.
  IPUJIT_EXIT,
  // The budget is spent.
  IPUJIT_BUDGET,
  // The bundle at the PC has a breakpoint, and has not run.
  IPUJIT_BREAKPOINT,
  // A `trap`, whose number is the value.
  IPUJIT_TRAP,
  // A `sync` with other tiles, whose zone is the value.
  IPUJIT_SYNC,
  // A call to the host function whose index is the value. The PC is the return address.
  IPUJIT_HOST_CALL,
  // The bundle at the PC faults. It has changed nothing but, in a trap, flags and random state.
  IPUJIT_FAULT,
  // An interrupt or a hook asked for the stop.
  IPUJIT_INTERRUPT,
  // An instruction of the exchange, whose first word is the value.
  IPUJIT_EXCHANGE,
  // A read of a CSR that is not modelled, whose index is the value. See `ipujit_tile_answer`.
  IPUJIT_CSR_READ,
  // A write to such a CSR, whose index is the value. See `ipujit_tile_written`.
  IPUJIT_CSR_WRITE,
} ipujit_reason;

// Why a call failed.
typedef struct ipujit_error ipujit_error;

// A list of copies between tiles, which has been checked.
typedef struct ipujit_exchange ipujit_exchange;

// Stops a tile from another thread, or from a signal handler.
typedef struct ipujit_interrupt ipujit_interrupt;

// An entry point as a function of arrays. Make one for each thread.
typedef struct ipujit_kernel ipujit_kernel;

// An assembled program, with its compiled code and the classes of its vertices.
typedef struct ipujit_module ipujit_module;

// Threads that run batches of tiles.
typedef struct ipujit_pool ipujit_pool;

// A copy of all of a tile's state.
typedef struct ipujit_snapshot ipujit_snapshot;

// One IPU tile, with a module loaded.
typedef struct ipujit_tile ipujit_tile;

// A vertex and its data in a tile's memory.
typedef struct ipujit_vertex ipujit_vertex;

// A C string, or null. Only C makes one, and it is valid for the whole call.
typedef const char *ipujit_string;

// A format, and how to round to it. Only `format` must be set.
typedef struct ipujit_cast_options {
  // A name, such as "bfloat16" or "e4m3fn", or bits of sign, exponent and mantissa, as in "1-4-3".
  ipujit_string format;
  // The exponent's bias, if it is not a named format's own, or 2^(E-1) - 1.
  const int32_t *bias;
  // The format has no values between zero and its least normal one.
  bool no_denormals;
  // The format's greatest exponent holds numbers.
  bool no_infinities;
  // "rn", the default, "rz", "ra", "ru", "rd", "sr" or "sr-unbiased".
  ipujit_string round;
  // "saturate", "nan" or "inf". The default is a named format's own rule, or "saturate".
  ipujit_string overflow;
  // Makes stochastic results repeat. Without it, each cast draws fresh noise.
  const uint64_t *seed;
  // How many leading bits of the noise count, from 1 to the default of 24.
  uint32_t random_bits;
  // The noise's density, such as "truncated-normal", if it is not uniform over a step.
  ipujit_string noise;
  // What is added to the scaled sample.
  const double *noise_offset;
  // What the standard sample is multiplied by.
  const double *noise_scale;
  // The noise's lower bound.
  const double *noise_min;
  // The noise's upper bound.
  const double *noise_max;
  // Bernoulli's probability of rounding toward zero.
  const double *noise_probability;
  // The most threads to use. The default is one for each core.
  size_t threads;
  // The input is `IPUJIT_UINT16`s that are the bits of bfloat16 values. So is the output then, if
  // it is of values and bfloat16 can hold the format.
  bool bfloat16;
} ipujit_cast_options;

// The type of an array's elements.
typedef uint32_t ipujit_type;

// What runs the code. All give the same bits.
typedef uint32_t ipujit_engine;

// How to run code.
typedef struct ipujit_options {
  // The engine.
  ipujit_engine engine;
  // The seed of the workers' random streams. Without it, each run of a kernel draws a fresh one,
  // and a tile has 0.
  const uint64_t *fixed_seed;
  // Floating-point flags to turn on, such as "nanoo,esr".
  ipujit_string fp;
  // The most bundles that a kernel runs on one tile. The default is 2 billion.
  uint64_t budget;
  // The most threads for a kernel's large arrays. The default is one for each core.
  size_t threads;
} ipujit_options;

// The elements of one field. A number is an array of one.
typedef struct ipujit_argument {
  // The field's name.
  ipujit_string field;
  // The field's type.
  ipujit_type element;
  // The elements, row after row. Those of an `Output` or an `InOut` are written.
  const void *data;
  // The number of elements.
  size_t length;
  // The number of rows that they make. 0 means a plain vector.
  size_t rows;
} ipujit_argument;

// Strings, of which the last is NULL. The list itself may be NULL.
typedef const ipujit_string *ipujit_strings;

// What to assemble. It needs `files`, `text` or both.
typedef struct ipujit_sources {
  // Assembly, ELF, archive or .gp files, or folders of them.
  ipujit_strings files;
  // Assembly in memory.
  ipujit_string text;
  // The C++ file of the vertex classes that are neither built in nor in a .gp file.
  ipujit_string vertex_file;
  // Folders for `#include` to search.
  ipujit_strings include_dirs;
  // Macros, as `NAME` or `NAME=VALUE`.
  ipujit_strings defines;
  // Undefined symbols that are left to the host. A call to one gives `IPUJIT_HOST_CALL`.
  ipujit_strings host_functions;
  // "ipu2", the default, or "ipu21".
  ipujit_string arch;
  // Lets accesses share a memory bank, which faults on an IPU.
  bool no_bank_conflicts;
} ipujit_sources;

// A worker, from 0 to 5, or `IPUJIT_SUPERVISOR`.
typedef uint32_t ipujit_context;

// How a run ended.
typedef struct ipujit_stop {
  // Why.
  enum ipujit_reason reason;
  // What the reason says, or 0.
  uint32_t value;
  // The context that stopped, or 0 after an exit.
  ipujit_context context;
  // The address of its next bundle, or 0 after an exit.
  uint32_t pc;
  // Bundles executed since the launch.
  uint64_t instructions;
  // IPU cycles since the launch.
  uint64_t cycles;
} ipujit_stop;

// One end of a copy.
typedef struct ipujit_endpoint {
  // The tile's place in the batch.
  size_t tile;
  // The address of the first item.
  uint32_t address;
  // The bytes from the start of each item to the start of the next.
  int32_t stride;
} ipujit_endpoint;

// A copy of equal items from one tile to another, or within one.
typedef struct ipujit_copy {
  // Where they are read.
  struct ipujit_endpoint from;
  // Where they are written.
  struct ipujit_endpoint to;
  // The bytes in each item.
  uint32_t size;
  // The number of items.
  uint32_t count;
} ipujit_copy;

// Tile addresses.
typedef struct ipujit_range {
  // The first.
  uint32_t start;
  // The one after the last.
  uint32_t end;
} ipujit_range;

// One load or store, which has just been made.
typedef struct ipujit_access {
  // Whether it is a store.
  bool is_store;
  // The context that made it.
  ipujit_context context;
  // The address of its bundle.
  uint32_t pc;
  // Its first byte.
  uint32_t address;
  // Its size in bytes.
  uint32_t size;
  // The bits that were loaded or stored.
  uint64_t value;
} ipujit_access;

// Returns true to stop the run. It must not throw or `longjmp`.
typedef bool (*ipujit_hook)(void *user, const struct ipujit_access *access);

// One byte, which is 0 or 1.
#define IPUJIT_BOOL 1

// `int8_t`.
#define IPUJIT_INT8 2

// `uint8_t`.
#define IPUJIT_UINT8 3

// `int16_t`.
#define IPUJIT_INT16 4

// `uint16_t`.
#define IPUJIT_UINT16 5

// `int32_t`.
#define IPUJIT_INT32 6

// `uint32_t`.
#define IPUJIT_UINT32 7

// `int64_t`.
#define IPUJIT_INT64 8

// `uint64_t`.
#define IPUJIT_UINT64 9

// An IEEE 754 half.
#define IPUJIT_FLOAT16 10

// `float`.
#define IPUJIT_FLOAT32 11

// `double`.
#define IPUJIT_FLOAT64 12

// Compiled code, once compiling pays.
#define IPUJIT_JIT 0

// The interpreter.
#define IPUJIT_INTERPRETER 1

// Both, with an error at the first difference. It is for kernels only.
#define IPUJIT_VERIFY 2

// The supervisor.
#define IPUJIT_SUPERVISOR 6

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The whole diagnostic, which lasts as long as the error. NULL gives an empty string.
const char *ipujit_error_message(const struct ipujit_error *error);

// Frees an error.
void ipujit_error_free(struct ipujit_error *error);

// NULL if this process can run compiled code. Otherwise it says why all code is interpreted.
struct ipujit_error *ipujit_why_no_jit(void);

// Rounds `length` floats of any width, or integers. The output has the input's type if that is a
// float that can hold the format, and else is of `IPUJIT_FLOAT32`. It may overlap the input.
struct ipujit_error *ipujit_cast(const struct ipujit_cast_options *options,
                                 ipujit_type input_type,
                                 const void *input,
                                 ipujit_type output_type,
                                 void *output,
                                 size_t length);

// Rounds as `ipujit_cast` does, and gives the format's codes. Each is in the low bits of the least
// of `IPUJIT_UINT8`, `IPUJIT_UINT16` and `IPUJIT_UINT32` that holds one.
struct ipujit_error *ipujit_encode(const struct ipujit_cast_options *options,
                                   ipujit_type input_type,
                                   const void *input,
                                   ipujit_type output_type,
                                   void *output,
                                   size_t length);

// Gives the values of such codes, as `IPUJIT_FLOAT32`.
struct ipujit_error *ipujit_decode(const struct ipujit_cast_options *options,
                                   ipujit_type input_type,
                                   const void *input,
                                   ipujit_type output_type,
                                   void *output,
                                   size_t length);

// Finds an entry point by its symbol, its C++ spelling, or a part of either. `options` may be NULL.
struct ipujit_error *ipujit_kernel_new(const struct ipujit_module *module,
                                       ipujit_string name,
                                       const struct ipujit_options *options,
                                       struct ipujit_kernel **kernel);

// Runs a kernel, and fills the data of every `Output` and `InOut`, which must all be given.
// A bundled element-wise codelet takes arrays of any size. An output may overlap an input.
struct ipujit_error *ipujit_kernel_run(struct ipujit_kernel *kernel,
                                       const struct ipujit_argument *arguments,
                                       size_t count);

// Frees a kernel.
void ipujit_kernel_free(struct ipujit_kernel *kernel);

// Assembles and links a program.
struct ipujit_error *ipujit_module_new(const struct ipujit_sources *sources,
                                       struct ipujit_module **module);

// The codelets that come with ipujit.
struct ipujit_error *ipujit_module_bundled(struct ipujit_module **module);

// The tile address of a symbol or an entry point.
struct ipujit_error *ipujit_module_address(const struct ipujit_module *module,
                                           ipujit_string name,
                                           uint32_t *address);

// Frees a module. Its code lasts until its kernels and tiles are freed too.
void ipujit_module_free(struct ipujit_module *module);

// Starts this many threads, or for 0, one for each core.
struct ipujit_error *ipujit_pool_new(size_t threads, struct ipujit_pool **pool);

// Runs each of `count` tiles for at most `budget` bundles, and fills as many stops.
struct ipujit_error *ipujit_pool_run(const struct ipujit_pool *pool,
                                     struct ipujit_tile *const *tiles,
                                     size_t count,
                                     uint64_t budget,
                                     struct ipujit_stop *stops);

// Ends a pool's threads.
void ipujit_pool_free(struct ipujit_pool *pool);

// Prepares `count` copies. Every item must be in tile memory, and no byte be written twice.
struct ipujit_error *ipujit_exchange_new(const struct ipujit_copy *copies,
                                         size_t count,
                                         struct ipujit_exchange **exchange);

// Does the copies among `count` tiles, on a pool's threads. All of them read before any writes.
struct ipujit_error *ipujit_exchange_run(struct ipujit_exchange *exchange,
                                         const struct ipujit_pool *pool,
                                         struct ipujit_tile *const *tiles,
                                         size_t count);

// Frees an exchange.
void ipujit_exchange_free(struct ipujit_exchange *exchange);

// The bits of a register such as "m0", "a7", "lr", "pc", "aacc3", "cwei12" or "prng0".
struct ipujit_error *ipujit_tile_register(const struct ipujit_tile *tile,
                                          ipujit_context context,
                                          ipujit_string name,
                                          uint64_t *value);

// Writes a register. Bits that it lacks are dropped.
struct ipujit_error *ipujit_tile_set_register(struct ipujit_tile *tile,
                                              ipujit_context context,
                                              ipujit_string name,
                                              uint64_t value);

// Writes the 64 weight registers, which all contexts share. `$CWEI_r_c` is number 4r + c.
struct ipujit_error *ipujit_tile_set_weights(struct ipujit_tile *tile, const uint64_t *weights);

// Reads a CSR such as "FP_CTL", as an instruction would.
struct ipujit_error *ipujit_tile_csr(const struct ipujit_tile *tile,
                                     ipujit_context context,
                                     ipujit_string name,
                                     uint32_t *value);

// Writes a CSR, as an instruction would.
struct ipujit_error *ipujit_tile_set_csr(struct ipujit_tile *tile,
                                         ipujit_context context,
                                         ipujit_string name,
                                         uint32_t value);

// Keeps `FP_STS` up to date even if the program never reads it. Floating point is then slower.
struct ipujit_error *ipujit_tile_track_fp_status(struct ipujit_tile *tile);

// Makes a function call the tile's only work. It sets `$sp`, and `$lr` so that returning is an
// exit. Set the arguments' registers after it.
struct ipujit_error *ipujit_tile_call(struct ipujit_tile *tile,
                                      ipujit_context context,
                                      uint32_t address);

// Runs at most `budget` bundles.
struct ipujit_error *ipujit_tile_run(struct ipujit_tile *tile,
                                     uint64_t budget,
                                     struct ipujit_stop *stop);

// Runs one bundle. The reason is `IPUJIT_BUDGET` if nothing else happened.
struct ipujit_error *ipujit_tile_step(struct ipujit_tile *tile, struct ipujit_stop *stop);

// The last stop or step in words, at its source line, or NULL if it was an exit.
struct ipujit_error *ipujit_tile_explain(const struct ipujit_tile *tile);

// After `IPUJIT_CSR_READ`, gives the value that was read, which is otherwise 0.
struct ipujit_error *ipujit_tile_answer(struct ipujit_tile *tile, uint32_t value);

// After `IPUJIT_CSR_WRITE`, the value that was written.
struct ipujit_error *ipujit_tile_written(const struct ipujit_tile *tile, uint32_t *value);

// Sets or removes the breakpoint at an address.
struct ipujit_error *ipujit_tile_set_breakpoint(struct ipujit_tile *tile,
                                                uint32_t address,
                                                bool on);

// Sets or removes the breakpoints at a label, such as ".Lloop", or at a line, such as "scale.S:21".
struct ipujit_error *ipujit_tile_set_breakpoint_at(struct ipujit_tile *tile,
                                                   ipujit_string place,
                                                   bool on);

// As `ipujit_tile_run`, but interpreted, and calls `hook` for each access that touches `range`.
struct ipujit_error *ipujit_tile_run_hooked(struct ipujit_tile *tile,
                                            uint64_t budget,
                                            struct ipujit_range range,
                                            ipujit_hook hook,
                                            void *user,
                                            struct ipujit_stop *stop);

// A handle that interrupts this tile.
struct ipujit_error *ipujit_interrupt_new(struct ipujit_tile *tile,
                                          struct ipujit_interrupt **interrupt);

// Stops the tile's present run, or else its next one. NULL does nothing.
void ipujit_interrupt_raise(const struct ipujit_interrupt *interrupt);

// Frees an interrupt handle.
void ipujit_interrupt_free(struct ipujit_interrupt *interrupt);

// An idle tile, with the engine, seed and flags of `options`, which may be NULL.
struct ipujit_error *ipujit_tile_new(const struct ipujit_module *module,
                                     const struct ipujit_options *options,
                                     struct ipujit_tile **tile);

// Frees a tile.
void ipujit_tile_free(struct ipujit_tile *tile);

// The addresses that neither the program nor the stacks use.
struct ipujit_error *ipujit_tile_unused_memory(const struct ipujit_tile *tile,
                                               struct ipujit_range *range);

// Copies bytes out of tile memory.
struct ipujit_error *ipujit_tile_read(const struct ipujit_tile *tile,
                                      uint32_t address,
                                      void *bytes,
                                      size_t size);

// Copies bytes into tile memory.
struct ipujit_error *ipujit_tile_write(struct ipujit_tile *tile,
                                       uint32_t address,
                                       const void *bytes,
                                       size_t size);

// Puts a kernel's vertex and inputs in a tile of the same module. An output's `data` is not used.
// The vertex takes addresses from `within`, or with NULL from all unused memory.
struct ipujit_error *ipujit_vertex_new(const struct ipujit_kernel *kernel,
                                       struct ipujit_tile *tile,
                                       const struct ipujit_argument *arguments,
                                       size_t count,
                                       const struct ipujit_range *within,
                                       struct ipujit_vertex **vertex);

// The addresses that a vertex takes up.
struct ipujit_error *ipujit_vertex_memory(const struct ipujit_vertex *vertex,
                                          struct ipujit_range *range);

// The addresses of one row of a field. A plain vector is row 0.
struct ipujit_error *ipujit_vertex_row(const struct ipujit_vertex *vertex,
                                       ipujit_string field,
                                       size_t row,
                                       struct ipujit_range *range);

// Makes a vertex the only work of the tile that holds it.
struct ipujit_error *ipujit_vertex_launch(const struct ipujit_vertex *vertex,
                                          struct ipujit_tile *tile);

// Launches a vertex and runs at most `budget` bundles. Any stop but an exit is an error.
struct ipujit_error *ipujit_vertex_run(const struct ipujit_vertex *vertex,
                                       struct ipujit_tile *tile,
                                       uint64_t budget);

// Frees a vertex. The tile's memory stays as it is.
void ipujit_vertex_free(struct ipujit_vertex *vertex);

// Copies a tile's memory, registers, random state and schedule.
struct ipujit_error *ipujit_snapshot_new(const struct ipujit_tile *tile,
                                         struct ipujit_snapshot **snapshot);

// Puts any tile of the same module in the state of a snapshot.
struct ipujit_error *ipujit_snapshot_restore(const struct ipujit_snapshot *snapshot,
                                             struct ipujit_tile *tile);

// Frees a snapshot.
void ipujit_snapshot_free(struct ipujit_snapshot *snapshot);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* IPUJIT_H */

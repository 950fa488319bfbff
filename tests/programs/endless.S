// Only the budget ends this.
// run: budget=1000000
main:
  add $m0, $m0, 1
  bri main
// ---- gives
// stop: Budget
// vector iterations: 1499989
// loop: vectorised

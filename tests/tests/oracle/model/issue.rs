//! Issuing groups in order: bundles, `rpt`, and what each context may run (pages 11 to 13).

use super::control::{self, Flow};
use super::{Exception, Group, Instruction, Place, State, require};
use super::{float, integer, system, transfer};
use std::collections::BTreeMap;

/// Groups by address.
pub type Program = BTreeMap<u32, Group>;

/// Runs a context until it exits, with this status, or raises an exception. `issue_slots` is then
/// the total of the groups that ran. At most one of them may leave its own number open.
pub fn run(state: &mut State, program: &Program) -> Result<bool, Exception> {
    let (mut total, mut open_slots) = (0, 0);
    let end = loop {
        let Some(group) = program.get(&state.pc) else {
            break Err(Exception::Undefined("what memory holds outside the program"));
        };
        let known = state.latitudes.len();
        state.issue_slots = 1;
        let flow = issue(state, group);
        if let Ok(Flow::Jump(target)) = flow {
            // The halves of such a bundle come from two fetches (page 44).
            let is_bundle = matches!(program.get(&target), Some(Group::Bundle { .. }));
            state.issue_slots += u32::from(is_bundle && !target.is_multiple_of(8));
        }
        total += state.issue_slots;
        if state.latitudes[known..].iter().any(|it| it.place == Place::IssueSlots) {
            open_slots = state.issue_slots;
        }
        match flow {
            Ok(Flow::Next) => advance(state, group.size()),
            Ok(Flow::Jump(target)) => state.pc = target,
            Ok(Flow::Exit(status)) => break Ok(status),
            Err(exception) => break Err(exception),
        }
    };
    for latitude in state.latitudes.iter_mut().filter(|it| it.place == Place::IssueSlots) {
        let (accepts, others) = (latitude.accepts.clone(), total - open_slots);
        latitude.accepts = std::rc::Rc::new(move |all| all > others && accepts(all - others));
    }
    state.issue_slots = total;
    end
}

fn advance(state: &mut State, size: u32) {
    state.pc += size;
    if state.repeat_count != 0 && state.pc == state.repeat_end {
        state.repeat_count -= 1;
        if state.repeat_count != 0 {
            state.pc = state.repeat_first;
        }
    }
}

/// The exceptions that need no operand's value.
fn decode(state: &State, group: &Group) -> Result<(), Exception> {
    let (is_worker, is_bundle) = (state.worker.is_some(), matches!(group, Group::Bundle { .. }));
    for instruction in group.instructions() {
        let is_foreign =
            if is_worker { instruction.needs_supervisor() } else { instruction.needs_worker() };
        let can_repeat = is_bundle && !instruction.is_control_or_system();
        let is_valid = !is_foreign && (state.repeat_count == 0 || can_repeat);
        require(is_valid, Exception::InvalidInstruction)?;
    }
    for instruction in group.instructions().filter(|it| it.is_load_or_store()) {
        let has_clash = transfer::plan(state, instruction)?.writes_a_register_twice();
        require(!has_clash, Exception::InvalidOperand)?;
    }
    Ok(())
}

fn issue(state: &mut State, group: &Group) -> Result<Flow, Exception> {
    decode(state, group)?;
    let next = state.pc + group.size();
    let flow = match group {
        Group::Solo(only) => execute(state, only, next),
        Group::Bundle { main, aux } => issue_together(state, main, aux, next),
    };
    if flow.is_err() {
        for instruction in group.instructions().filter(|it| it.is_load_or_store()) {
            let plan = transfer::plan(state, instruction)?;
            state.memory.unsettled.extend(plan.stored_words());
        }
    }
    flow
}

/// Both halves see the state as it was, and an exception in either undoes the other.
fn issue_together(
    state: &mut State,
    main: &Instruction,
    aux: &Instruction,
    next: u32,
) -> Result<Flow, Exception> {
    state.a_written = 0;
    let (mut ours, mut theirs) = (state.clone(), state.clone());
    let (flow, aux_flow) = (execute(&mut ours, main, next), execute(&mut theirs, aux, next));
    require(ours.a_written & theirs.a_written == 0, Exception::InvalidInstruction)?;
    let is_imprecise = aux_flow.is_err() && theirs.a_written != 0;
    match (flow, aux_flow) {
        (Err(Exception::NoModel), _) | (_, Err(Exception::NoModel)) => Err(Exception::NoModel),
        (Err(Exception::Breakpoint(_)), _) => Err(Exception::Undefined("`trap` in a bundle")),
        (Err(_), Err(_)) => Err(Exception::Undefined("which half's exception is raised")),
        (Err(exception), Ok(_)) => Err(exception),
        (Ok(_), Err(exception)) if !is_imprecise => {
            *state = theirs;
            Err(exception)
        }
        (Ok(flow), aux_flow) => {
            for number in (0..ours.a.len()).filter(|number| ours.a_written >> number & 1 != 0) {
                theirs.a[number] = ours.a[number];
            }
            theirs.latitudes.extend(ours.latitudes.drain(state.latitudes.len()..));
            *state = State {
                m: ours.m,
                memory: ours.memory,
                dbg_data: ours.dbg_data,
                repeat_count: ours.repeat_count,
                repeat_first: ours.repeat_first,
                repeat_end: ours.repeat_end,
                issue_slots: ours.issue_slots.max(theirs.issue_slots),
                ..theirs
            };
            aux_flow.and(Ok(flow))
        }
    }
}

fn execute(state: &mut State, instruction: &Instruction, next: u32) -> Result<Flow, Exception> {
    let name = instruction.mnemonic;
    if name.starts_with("br") || name.starts_with("exit") || matches!(name, "call" | "rpt") {
        return control::execute(state, instruction, next);
    } else if instruction.is_control_or_system() {
        system::execute(state, instruction)?;
    } else if instruction.is_load_or_store() {
        transfer::execute(state, instruction)?;
    } else if instruction.is_float() {
        state.a_written = 0;
        let outcome = float::execute(state, instruction);
        if outcome.is_err() && state.a_written != 0 {
            // An imprecise exception comes some time after its instruction.
            state.leave_open(Place::Pc, !0);
        }
        outcome?;
    } else {
        integer::execute(state, instruction)?;
    }
    Ok(Flow::Next)
}

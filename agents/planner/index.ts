export { type Action, type ActionOptions, defineAction, defineFact, type Fact, type Values } from './action.ts';
export { type PlannerOptions, type PlannerState, planner } from './planner.ts';
export { findRoute, NoRouteError } from './route.ts';

export const SCHEDULES = ["schedules"];

export const onSchedule = (schedule_id: string) => ({ params: { path: { schedule_id } } });

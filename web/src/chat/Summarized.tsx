export const Summarized = () => <p className="summarized">Earlier messages were summarized</p>;

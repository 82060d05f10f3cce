import createClient from "openapi-fetch";
import { config } from "./config";
import type { ErrorBody, paths } from "./schema";

export class ApiError extends Error {
  constructor(
    /** 0 when no answer came. */
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const unreachable = () => new ApiError(0, "unreachable", "Parley cannot be reached. Check your connection.");

/** A proxy's error is not in Parley's shape. */
export const refusal = (status: number, answer: Partial<ErrorBody> | null) =>
  new ApiError(status, answer?.error?.code ?? "unknown", answer?.error?.message ?? `The server answered ${status}.`);

/** Whether the same request may well succeed in a moment. */
export const isPassing = (error: unknown) => error instanceof ApiError && (error.status === 0 || error.status >= 500);

/** The session fills these in. */
export const authority = {
  token: async (): Promise<string | undefined> => undefined,
  refused: (_: ApiError): void => {},
};

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

async function fetchOrThrow(request: Request): Promise<Response> {
  const token = request.headers.has("authorization") ? undefined : await authority.token();
  if (token) request.headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(request).catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  const error = refusal(response.status, await response.json().catch(() => null));
  // The `/v1` routes pass on a provider's own 401, which says nothing about this sign-in.
  if (token && error.status === 401 && !error.code.startsWith("provider_")) authority.refused(error);
  throw error;
}

class ApiRequest extends Request {
  constructor(path: RequestInfo | URL, init?: RequestInit) {
    super(`${config.api_url}${path}`, init);
  }
}

/** The public API, typed from its OpenAPI file. Every failure is thrown as an `ApiError`. */
export const api = createClient<paths>({ fetch: fetchOrThrow, Request: ApiRequest });

export async function body<T>(answer: Promise<{ data?: T }>): Promise<NonNullable<T>> {
  return (await answer).data as NonNullable<T>;
}

export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

export async function everyPage<T>(
  read: (params: { query: { limit: number; cursor?: string } }) => Promise<{ data?: Page<T> }>,
): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await body(read({ query: { limit: 200, cursor } }));
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return items;
}

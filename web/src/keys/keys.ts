import { useQuery } from "@tanstack/react-query";
import { api, everyPage } from "@/api/client";

export const KEYS = ["keys"];

export const useKeys = () =>
  useQuery({
    queryKey: KEYS,
    queryFn: () => everyPage((params) => api.GET("/api/keys", { params })),
    select: (keys) => keys.toSorted((one, other) => other.created_at.localeCompare(one.created_at)),
  });

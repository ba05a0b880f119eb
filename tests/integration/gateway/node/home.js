// Prints every page of a home feed: node home.js HOST:PORT VIEWER_ID
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { FeedService } from "./feedmesh/v1/feed_pb.js";

const [address, viewer] = process.argv.slice(2);
const feedClient = createClient(FeedService, createGrpcTransport({ baseUrl: `http://${address}` }));

let pageToken = "";
do {
  const page = await feedClient.getHomeFeed({ viewerId: BigInt(viewer), pageSize: 2, pageToken }, { timeoutMs: 10_000 });
  for (const { post, author } of page.items) console.log(`${post.id} @${author.username} ${post.text}`);
  pageToken = page.nextPageToken;
} while (pageToken);

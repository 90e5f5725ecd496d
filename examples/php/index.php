<?php
// A service with no query and no lock of its own: php -S 127.0.0.1:9000 examples/php/index.php
declare(strict_types=1);

/** The product's JSON, or null if there is no such row. */
function product(Redis $redis, string $id): ?string
{
    $json = $redis->get("product:$id");
    if ($json !== false) {
        return $json;
    }
    $url = 'http://127.0.0.1:' . (getenv('GATEWAY_PORT') ?: 8081) . '/v1/caches/product/' . rawurlencode($id);
    $body = file_get_contents($url, context: stream_context_create(['http' => ['ignore_errors' => true]]));
    return match (explode(' ', $http_response_header[0] ?? '')[1] ?? 'no answer') {
        '200' => $body,
        '400', '404' => null,
        default => throw new RuntimeException("the gateway failed: $body"),
    };
}

$address = parse_url(getenv('REDIS_URL') ?: 'redis://localhost:6379');
$redis = new Redis();
$redis->pconnect($address['host'], $address['port']);
$json = product($redis, basename($_SERVER['REQUEST_URI']));
http_response_code($json === null ? 404 : 200);
echo $json;

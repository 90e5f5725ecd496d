<?php
// Laravel's own router and Redis cache, in one file. Only the routes under /uncached are there for Keepwarm.
declare(strict_types=1);

require getenv('AUTOLOAD') ?: 'Illuminate/autoload.php';

use Illuminate\{Cache, Container\Container, Events\Dispatcher, Http, Redis\RedisManager, Routing\Router};

$app = new Container();
$redis = new RedisManager($app, 'phpredis', [
    'options' => ['prefix' => 'laravel_database_'],
    'default' => ['url' => getenv('REDIS_URL') ?: 'redis://localhost:6379'],
]);
$cache = new Cache\Repository(new Cache\RedisStore($redis, 'laravel_cache'));
$router = new Router(new Dispatcher($app), $app);

function load(int $id, string $by): array
{
    error_log("load $id by the $by");
    return ['id' => $id, 'name' => "Product $id", 'price' => 10];
}

$router->get('/products/{id}', fn (string $id) =>
    $cache->remember("product:$id", (int) (getenv('TTL_SECONDS') ?: 10), fn () => load((int) $id, 'service')));

$request = Http\Request::capture();

$token = getenv('KEEPWARM_TOKEN');
$isWorker = $token && hash_equals($token, $request->header('Keepwarm-Token', ''));

$router->get('/uncached/products/{id}', fn (string $id) => $isWorker
    ? new Http\Response(serialize(load((int) $id, 'fleet')), 200, ['Content-Type' => 'application/x-laravel-cache'])
    : new Http\Response('', 403));

$router->get('/uncached/products', fn () => $isWorker
    ? new Http\JsonResponse((object) collect(explode(',', $request->query('ids')))
        ->mapWithKeys(fn (string $id) => [$id => base64_encode(serialize(load((int) $id, 'fleet')))])->all())
    : new Http\Response('', 403));

$router->dispatch($request)->send();
